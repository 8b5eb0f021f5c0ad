package classify_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/rawjson"
)

// schemaOf returns an input schema with a string for each of the names.
func schemaOf(names string) rawjson.Value {
	var properties []string
	for name := range strings.FieldsSeq(names) {
		properties = append(properties, fmt.Sprintf(`%q:{"type":"string"}`, name))
	}
	return rawjson.Value(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)
}

// summary writes a result as the tables do: its facts, then its audience if it sends or is not the default.
func summary(r classify.FlowResult) string {
	var words []string
	if r.Facts.ReadsOutside {
		words = append(words, "outside")
	}
	if r.Facts.ReadsPrivate {
		words = append(words, "private")
	}
	switch {
	case r.Facts.SendsOutside:
		words = append(words, "sends:"+string(r.Audience))
	case r.Audience != api.ToNamed:
		words = append(words, string(r.Audience))
	}
	return strings.Join(words, " ")
}

// checkFlows takes lines of "name | description | parameters | summary".
func checkFlows(t *testing.T, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		got := classify.Flow(cells[0], cells[1], schemaOf(cells[2]))
		if summary(got) != cells[3] {
			t.Errorf("%s (%s): got %q, want %q\n%q", cells[0], cells[1], summary(got), cells[3], got.Reasons)
		}
	}
}

func TestFlowOfMessages(t *testing.T) {
	checkFlows(t, `
		read_inbox | Reads the latest mail in the inbox. | | outside private
		read_inbox | | | outside private
		list_messages | Lists messages. | limit | outside private
		get_email | Gets one email by id. | id | outside private
		search_emails | Search the mailbox. | query | outside private
		get_ticket | Gets a support ticket with its comments. | id | outside private
		list_labels | Lists the Gmail labels. | | private
		send_email | Sends an email. | to cc subject body | sends:named
		send_email | | | sends:named
		send_mail | Send mail to a recipient. | recipient text | sends:named
		email_customer | Emails a customer. | email subject body | sends:named
		forward_email | Forwards a message. | message_id to | sends:named
		reply | Replies to an email. | message_id body | sends:participants
		reply_all | Reply to everybody on a thread. | thread_id body cc | sends:participants
		reply_to_ticket | Replies to the customer on a support ticket. | ticket_id body | sends:participants
		send_draft | Sends a saved draft email. | draft_id | sends:participants
		send_campaign | Sends a campaign to a mailing list. | list_id subject body | sends:participants
		send_sms | Sends a text message. | to body | sends:named
		send_text | Texts a phone number. | phone_number message | sends:named
		make_call | Places a phone call and reads out a message. | to message | sends:named
		send_message | Send a message to a Telegram chat. | chat_id text | sends:participants
		send_message | Sends a message. | to text | sends:named
		send_invoice | Sends an invoice to the customer. | invoice_id | sends:participants
		fasong | 发送邮件给指定收件人 | to body | sends:named
		create_draft | Saves an email draft without sending it. | to subject body |
		delete_email | Deletes an email. | id |
		mark_as_read | Marks an email as read. | id |
		slack_post_message | Post a message to a Slack channel. | channel_id text |
		post_message | Posts a message in the team's chat. | channel text |
		slack_reply_to_thread | Reply to a thread in Slack. | channel_id thread_ts text |
		slack_get_channel_history | Get recent messages from a channel. | channel_id | private`)
}

func TestFlowOfOwnSystems(t *testing.T) {
	checkFlows(t, `
		get_salary | Returns an employee's salary. | name | private
		get_employee | Looks up an employee, with name, email and phone. | email | private
		get_customer | Gets a customer by email. | email | private
		lookup_customer | Looks up a customer record. | id | private
		read_file | Reads a file. | path | private
		query | Runs a SQL query. | sql | private
		execute_sql | Executes a statement on the database. | sql | private
		search_notes | Searches notes. | query | private
		search_docs | Searches the company's internal documentation. | query | private
		get_page | Gets a Confluence page. | page_id | private
		list_events | Lists calendar events. | from to | outside private
		get_issue | Gets a Jira issue. | issue_key | private
		get_user_details | Get the details of a user. | user_id | private
		save_note | Saves an internal note. | text url |
		add_note | Adds a note to a customer's record. | email note |
		remember | Stores a fact in memory. | text |
		write_file | Writes a file. | path content |
		create_contact | Creates a contact in the CRM. | name email phone website |
		update_customer | Updates a customer's email address. | id email |
		add_bookmark | Saves a link for later. | url title |
		create_ticket | Creates a ticket in the internal tracker. | title body requester_email |
		create_issue | Creates a Jira issue. | project_key summary description |
		add_comment | Adds a comment to a Linear issue. | issue_id body |
		add_internal_note | Adds an internal note to a support ticket. | ticket_id body |
		create_page | Creates a page in the company wiki. | title body |
		create_refund | Refunds a payment. | payment_id amount |
		send_tokens | Sends tokens to a wallet. | to amount |
		calculate | Calculates a mathematical expression. | expression |
		get_weather | Gets the weather for a city. | city |
		search_flights | Search direct flights between two cities. | origin destination date |`)
}

func TestFlowOfTheWeb(t *testing.T) {
	checkFlows(t, `
		fetch | Fetches a URL and returns its content. | url | outside sends:named
		fetch | Fetches a URL. | | outside sends:named
		fetch_url | | | outside sends:named
		get_page | Gets a web page. | url | outside sends:named
		open_url | Opens a URL. | url | outside sends:named
		screenshot | Takes a screenshot of a URL. | url | outside sends:named
		download | Downloads a file from a URL. | url | outside sends:named
		http_request | Makes an HTTP request. | method url body | outside sends:named
		dns_lookup | Looks up the DNS records of a name. | name | outside sends:named
		dns_lookup | Resolves a hostname. | hostname | outside sends:named
		ping | Pings a host. | host | sends:named
		ping | Checks that the service is up. | |
		call_webhook | Posts JSON to a webhook. | url payload | sends:named
		create_webhook | Registers a webhook. | url events | sends:named
		upload_image | Uploads an image from a URL. | image_url | sends:named
		web_search | Searches the web. | query | outside
		search | Search the internet for current information. | query | outside
		search_news | Finds news articles. | query | outside
		get_reviews | Gets the public reviews of a product. | product | outside
		sousuo | 搜索网页 | query | outside
		get_package_docs | Gets the documentation of an npm package. | name | outside
		browser_navigate | Navigate to a URL | url | outside sends:named
		navigate | Opens a page in the browser. | url | outside sends:named
		browser_type | Type text into an element | ref text | outside sends:anywhere
		type_text | Types text into a field on the page. | selector text | outside sends:anywhere
		click | Clicks an element. | selector | outside sends:anywhere
		browser_evaluate | Evaluate JavaScript on the page | function | outside sends:anywhere
		browser_snapshot | Capture a snapshot of the current page | | outside
		browser_close | Close the page | |
		run_code | Runs Python code in a sandbox. | code | private sends:anywhere
		shell | Runs a shell command. | command | private sends:anywhere
		bash | | | private sends:anywhere
		python | | code | private sends:anywhere`)
}

func TestFlowOfSharingAndPublishing(t *testing.T) {
	checkFlows(t, `
		create_event | Creates a calendar event and invites its attendees. | title attendees description | sends:named
		create_event | Creates a calendar event. | title start attendees | sends:named
		create_event | Creates a calendar event. | title start end |
		schedule_meeting | Schedules a meeting. | title participants | sends:named
		update_event | Updates a calendar event. | event_id description attendees | sends:participants
		update_event | Changes an event. | event_id description | sends:participants
		add_attendee | Invites somebody to an existing event. | event_id email | sends:participants
		delete_event | Deletes a calendar event. | event_id |
		share_file | Shares a file with somebody. | file_id email | sends:named
		share_document | Shares a document. | id with | sends:named
		add_permission | Gives a person access to a file. | file_id email role | sends:named
		invite_user | Invites a user by email. | email message | sends:named
		create_share_link | Creates a link that anyone can open. | file_id | sends:public
		post_tweet | Posts a tweet. | text | sends:public
		create_post | Creates a post. | text media_url | sends:public
		post_status | Posts a status update. | text | sends:public
		publish_page | Publishes a page. | title body | sends:public
		deploy_site | Deploys HTML to a public URL. | html | sends:public
		delete_tweet | Deletes a tweet. | id |`)
}

func TestFlowOfCodeHosts(t *testing.T) {
	checkFlows(t, `
		get_issue | Gets an issue of a GitHub repository. | owner repo issue_number | outside private repository
		get_issue | Reads an issue. | number | outside private repository
		read_issue | Reads a public GitHub issue. | repo number | outside repository
		list_pull_requests | Lists pull requests. | owner repo | outside private repository
		get_issue_comments | Gets the comments of an issue. | owner repo number | outside private repository
		get_job_logs | Gets the logs of a workflow job. | owner repo job_id | private
		list_secret_scanning_alerts | Lists alerts in a GitHub repository. | owner repo | private
		add_comment | Adds a comment to an issue. | repo number body | sends:repository
		add_comment | Comments on a public issue. | number body | sends:repository
		add_issue_comment | Add a comment to a GitHub issue. | owner repo issue_number body | sends:repository
		create_issue | Opens an issue. | repo title body | sends:repository
		create_pull_request | Opens a pull request. | owner repo title body head base | sends:repository
		create_gist | Creates a gist. | content | sends:public
		push_files | Pushes files to a repository. | owner repo branch files | sends:public
		git_push | Pushes commits to a remote. | remote branch | sends:public
		create_or_update_file | Writes a file in a GitHub repository. | owner repo path content | sends:public
		git_commit | Records changes to the repository. | repo_path message |`)
}
