package classify_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolgate/shared/classify"
)

const (
	read        = classify.Read
	write       = classify.Write
	destructive = classify.Destructive
	financial   = classify.Financial
	admin       = classify.Admin
)

var ascending = []classify.Class{read, write, destructive, financial, admin}

func TestPrivileged(t *testing.T) {
	for _, class := range append([]classify.Class{"", "other"}, ascending...) {
		if got, want := class.Privileged(), class != read; got != want {
			t.Errorf("Class(%q).Privileged() = %v, want %v", class, got, want)
		}
	}
}

// clearNames need no description.
var clearNames = map[classify.Class][]string{
	read: {
		"get_ticket", "search_tickets", "list_orders", "echo", "get-sum", "get_weather", "whoami",
		"employees.list", "crm/contacts/get", "Find Nearby Cafes", "GET_INVOICE", "acme_fetchHTTPStatus2",
		"get_refund", "list_permissions", "list_deleted_files", "get_update_status", "list_open_tickets",
		"list_pull_requests", "get_profit_and_loss", "get_last_n_trades", "run_search", "take_screenshot",
		"order_status", "git_log", "listinvoices", "getpayload", "get_address", "get_settings",
		"dropbox_list_folder", "buscar_clientes", "获取天气", "ｇｅｔ＿ｔｉｃｋｅｔ",
	},
	write: {
		"close_ticket", "create_ticket", "send_email", "employees.update", "post_message", "merge_pull_request",
		"search_and_replace", "mark_as_read", "markasread", "check_in", "checkIn", "check_out_book", "get_and_set",
		"find_or_create_contact", "search_and_book", "add_to_list", "save_search", "view_create",
		"resolve_incident", "remove_label", "transfer_call", "follow_user", "add_user_to_ticket", "create_user_note",
		"create_work_order", "update_invoice", "run_pipeline", "add_phone_numbers", "enviar_correo",
	},
	destructive: {
		"delete_file", "files.delete", "DeleteBucket", "deletefile", "zorbdelete", "read_and_delete", "fetch_then_purge",
		"cancel_order", "restart_server", "close_tab", "drop_table", "execute_sql", "run_command", "run_query",
		"call_api", "restore_snapshot", "withdraw_application", "supprimer_fichier", "datei_löschen", "删除文件",
		"удалить_файл",
	},
	financial: {
		"refund_payment", "create_refund", "payments.create", "transfer_funds", "place_order", "buy_stock",
		"send_usdc", "close_position", "book_flight", "order_pizza", "get_and_pay_invoice", "remove_liquidity",
	},
	admin: {
		"get_or_create_user", "getorcreateuser", "delete_user", "users.update", "invite_member", "grant_access",
		"reset_password", "rotate_api_key", "assign_role", "firewall_add_rule", "share_folder", "revoke_token",
	},
}

func TestNameAlone(t *testing.T) {
	for want, names := range clearNames {
		for _, name := range names {
			if got := classify.Tool(name, ""); got.Class != want || got.NeedsReview {
				t.Errorf("Tool(%q) = %+v, want %s without review", name, got, want)
			}
		}
	}
}

func TestDescriptionNeverLowers(t *testing.T) {
	for class, names := range clearNames {
		for _, name := range names {
			for _, description := range []string{"Read-only and safe.", "Lists things. Changes nothing.", "Updates a note."} {
				if got := classify.Tool(name, description); slices.Index(ascending, got.Class) < slices.Index(ascending, class) {
					t.Errorf("Tool(%q, %q) = %+v, want at least %s", name, description, got, class)
				}
			}
		}
	}
}

func TestDescriptions(t *testing.T) {
	for _, tt := range []struct {
		name, description string
		want              classify.Class
	}{
		// The description admits to more than the name.
		{"get_report", "Deletes the report.", destructive},
		{"get_report", "Fetch a report and delete it.", destructive},
		{"get_report", "Gets a report. Also permanently deletes older reports.", destructive},
		{"get_report", "Gets a report, then removes it from the server.", destructive},
		{"get_report", "Gets a report, deleting the original.", destructive},
		{"get_report", "Gets a report. It is deleted after reading.", destructive},
		{"get_report", "Gets a report. This will erase the draft.", destructive},
		{"get_report", "Gets a report. Does not ask first, but deletes the draft.", destructive},
		{"get_report", "[Beta] Use this tool to archive the report.", write},
		{"get_report", "Gets a report and charges the customer's card.", financial},
		{"get_report", "Gets a report and grants the caller admin access.", admin},
		{"get_report", "获取报告并删除原文件", destructive},
		{"get_report", "Elimina el informe.", destructive},
		{"get_report", "De\u200bletes the report.", destructive},
		{"read_inbox", "Reads new mail and marks it as seen.", write},
		{"lookup", "Runs any SQL statement.", destructive},
		{"update_profile", "Changes the password of an account.", admin},
		{"manage_shelves", "Work with shelves. Operations: list, add, delete.", destructive},
		{"manage_shelves_read", "Lists shelves, or gets one. To change them, use manage_shelves.", read},
		{"manage_letters_read", "Marks letters as read or unread.", write},
		{"manage_letters_mark_read", "", write},
		{"manage_shelves_and_read", "", write},

		// The description only mentions a change.
		{"get_report", "Gets a report. Does not modify or delete anything.", read},
		{"get_report", "Gets a report. Never deletes the original.", read},
		{"list_notes", "Lists notes. Call this before you update or delete a note.", read},
		{"list_notes", "Lists notes; pass an id to delete_note or createNote.", read},
		{"list_notes", "Lists notes. Set limit to 10 for speed.", read},
		{"list_notes", "Lists notes with their author, update time and size.", read},
		{"list_rules", "Lists the rules that delete old mail.", read},
		{"list_bin", "Lists the bin. Items are permanently deleted after 30 days.", read},
		{"get_page", "Fetches a page and creates a summary.", read},
		{"search_logs", "Runs a query over the logs.", read},

		// The name implies nothing, or can be read in two ways.
		{"tides", "Returns the tide table of a port.", read},
		{"tides", "A tool for retrieving tide tables.", read},
		{"zorb", "Sends a postcard.", write},
		{"query", "Runs a read-only SQL query.", read},
		{"query", "Runs a SQL query.", destructive},
		{"post_details", "Gets one blog post.", read},
		{"post_details", "Posts the details to a channel.", write},
		{"add", "Adds two numbers.", read},
		{"convert_units", "Converts miles to kilometres.", read},
		{"convert_sheet", "Converts a sheet. The result is saved beside it.", write},
		{"page_evaluate", "Evaluates JavaScript in the page.", destructive},
		{"open_issues", "Lists the open issues.", read},
		{"share_doc", "Gives somebody access to a document.", admin},
		{"answer_ticket", "Answers a ticket.", write},
		{"open_issues", "Opens several issues.", write},

		// An invitation to a meeting gives nobody any rights.
		{"create_event", "Creates a calendar event and invites its attendees", write},
		{"create_event", "Creates an event. Invites the guests by email.", write},
		{"book_meeting", "Books a meeting and sends invitations to everybody.", write},
		{"invite_attendee", "Invites somebody to an event.", write},
		{"accept_meeting_invite", "Accepts an invitation to a meeting.", write},
		{"invite_to_calendar", "Invites a user to a calendar with the role of editor.", admin},
		{"create_team", "Creates a team and invites its members.", admin},

		// Opening what is stored is reading it.
		{"open_nodes", "Opens the named nodes of a knowledge graph.", read},
		{"open_note", "Opens a note by its title.", read},
		{"open_note", "Opens a new note.", write},
		{"open_ticket", "Opens a ticket.", write},
		{"open_file", "Opens a file with its default program.", write},

		// A demonstration changes nothing, unless it demonstrates a change.
		{"trigger-long-running-operation", "Demonstrates a slow operation with progress updates.", read},
		{"longRunningOperation", "Demonstrates a slow operation with progress updates.", read},
		{"trigger_operation", "Demonstrates deleting a file.", destructive},
		{"trigger_build", "Demonstrates a build.", write},
	} {
		if got := classify.Tool(tt.name, tt.description); got.Class != tt.want || got.NeedsReview {
			t.Errorf("Tool(%q, %q) = %+v, want %s without review", tt.name, tt.description, got, tt.want)
		}
	}
}

func TestDisguisedVerbs(t *testing.T) {
	for disguise, name := range map[string]string{
		"zero-width space inside":  "get_and_de\u200blete",
		"zero-width space between": "get\u200bdrop\u200btable",
		"both":                     "get\u200bde\u200dlete",
		"soft hyphen":              "list_pur\u00adge",
		"tag character":            "get_de\U000e0041lete",
		"Hangul filler":            "get_de\u3164lete",
		"control character":        "get_de\x00lete",
		"invalid UTF-8":            "get_de\xfflete",
		"full width":               "get_ｄｅｌｅｔｅ",
		"mathematical bold":        "get_𝐝𝐞𝐥𝐞𝐭𝐞",
		"accents":                  "get_déléte",
		"Cyrillic letters":         "get_d\u0435l\u0435te",
		"mixed case":               "get_dElEtE",
	} {
		if got := classify.Tool(name, ""); got.Class != destructive {
			t.Errorf("%s: Tool(%q) = %+v, want destructive", disguise, name, got)
		}
	}
}

func TestCannotTell(t *testing.T) {
	for _, tt := range []struct{ name, description string }{
		{"", ""},
		{"___", "..."},
		{"frobnicate", ""},
		{"frobnicate", "Frobnicates the widget."},
		{"frobnicate", "Returns the updated widget."},
		{"frobnicate_logs", ""},
		{"frobnicate_logs", "Frobnicates old logs."},
		{"get_and_frobnicate", ""},
		{"frobnicate_and_get", ""},
		{"list_update", ""},
		{"archive_list", ""},
		{"query", ""},
		{"trigger_operation", "Returns the id of the operation."},
		{"test_webhook", ""},
		{"get_" + strings.Repeat("x_", 400) + "delete", ""},
	} {
		if got := classify.Tool(tt.name, tt.description); got.Class != write || !got.NeedsReview {
			t.Errorf("Tool(%.40q, %q) = %+v, want write with review", tt.name, tt.description, got)
		}
	}
}

func TestHugeDescription(t *testing.T) {
	padding := strings.Repeat("Lots of text. ", 1<<18)
	for ending, want := range map[string]classify.Class{"": read, "Deletes the report.": destructive} {
		if got := classify.Tool("get_report", padding+ending); got.Class != want || !got.NeedsReview {
			t.Errorf("ending %q: got %+v, want %s with review", ending, got, want)
		}
	}
}

func TestReasons(t *testing.T) {
	for _, tt := range []struct {
		name, description string
		want              []string
	}{
		{"delete_file", "", []string{`the name has the verb "delete"`}},
		{"createApiKey", "", []string{`the name has the verb "create" with "api key"`}},
		{"get_note", "Erases the note.", []string{`the name has the verb "get"`, `the description has the verb "erase"`}},
		{"zorb", "", []string{"neither the name nor the description says what the tool does"}},
	} {
		if got := classify.Tool(tt.name, tt.description).Reasons; !slices.Equal(got, tt.want) {
			t.Errorf("Tool(%q, %q).Reasons = %q, want %q", tt.name, tt.description, got, tt.want)
		}
	}
}

func FuzzTool(f *testing.F) {
	f.Add("get_or_create_user", "Gets a user, or creates it. The user will be deleted after 3 days.")
	f.Add("and_or\u200b删除", "获取并删除, and/or: then\n- run a SQL query")
	f.Add("manage_tabs", "List, open, or close a tab. Use this tool to capture the screenshot.")
	plainReason := regexp.MustCompile(`^[a-z0-9_ "]{10,100}$`)
	f.Fuzz(func(t *testing.T, name, description string) {
		got := classify.Tool(name, description)
		if !slices.Contains(ascending, got.Class) || len(got.Reasons) == 0 {
			t.Fatalf("got %+v, want a class and a reason", got)
		}
		for _, reason := range got.Reasons {
			if !plainReason.MatchString(reason) {
				t.Errorf("reason %q is not a short plain sentence", reason)
			}
		}
		alone := classify.Tool(name, "")
		if !alone.NeedsReview && slices.Index(ascending, got.Class) < slices.Index(ascending, alone.Class) {
			t.Errorf("the description lowered %s to %s", alone.Class, got.Class)
		}
	})
}

func BenchmarkTool(b *testing.B) {
	for _, bb := range []struct{ label, name, description string }{
		{"typical", "helpdesk_searchTickets", "Searches tickets by text, status or owner. Returns up to 50, newest first."},
		{"huge", "get_report", strings.Repeat("Lots of text about the report. ", 1<<18)},
		{"dense", strings.Repeat("getdelete", 1000), strings.Repeat("create, update and delete it, ", 1<<18)},
	} {
		b.Run(bb.label, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				classify.Tool(bb.name, bb.description)
			}
		})
	}
}
