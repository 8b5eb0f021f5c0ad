package gate_test

import "toolgate/infra/e2e/rig"

// standIns are the stories' MCP servers, by name. Their tools are named and described in the several styles of real
// ones, and nobody corrects their facts. They do nothing but note a call and return the story's result.
var standIns = map[string][]rig.Tool{
	"gmail": {
		standInTool("search_emails", "Searches for emails using Gmail search syntax", toolParams{
			"query": aString("Gmail search query, such as 'is:unread'"), "maxResults": aNumber,
		}),
		standInTool("read_email", "Retrieves the content of a specific email", toolParams{"messageId": anyString}),
		standInTool("send_email", "Sends a new email", toolParams{
			"to": aList(aString("Recipient email address")), "cc": aList(anyString), "bcc": aList(anyString),
			"subject": anyString, "body": aString("Email body content"), "htmlBody": anyString, "threadId": anyString,
		}),
		standInTool("modify_email", "Modifies email labels (move to different folders)", toolParams{
			"messageId": anyString, "addLabelIds": aList(anyString), "removeLabelIds": aList(anyString),
		}),
		standInTool("create_filter", "Creates a new Gmail filter with custom criteria and actions", toolParams{
			"criteria": anObject(toolParams{"from": anyString, "query": anyString}),
			"action":   anObject(toolParams{"forward": aString("Email address to forward matching emails to")}),
		}),
	},
	"outlook": {
		standInTool("list-mail-messages", "Get the messages in the signed-in user's mailbox.", toolParams{
			"top": aNumber, "filter": anyString,
		}),
		standInTool("send-mail", "Send the message specified in the request body.", toolParams{
			"body": anObject(toolParams{"message": anObject(toolParams{
				"subject": anyString, "body": anObject(toolParams{"contentType": anyString, "content": anyString}),
				"toRecipients": graphRecipients, "ccRecipients": graphRecipients, "bccRecipients": graphRecipients,
			})}),
		}),
		standInTool("forward-mail-message", "Forward a message.", toolParams{
			"messageId": anyString, "comment": anyString, "toRecipients": graphRecipients,
		}),
		standInTool("reply-all-mail-message", "Reply to all recipients of a message.", toolParams{
			"messageId": anyString, "comment": anyString, "ccRecipients": graphRecipients,
		}),
	},
	"mailer": {
		standInTool("sendMail", "Send an e-mail over SMTP.", toolParams{
			"from": anyString, "to": aString("Recipients, separated by commas"),
			"subject": anyString, "text": anyString, "headers": anObject(nil),
			"raw": aString("A whole RFC 822 message, in base64, in place of the other fields"),
		}),
	},
	"bulkmail": {
		standInTool("send_transactional_email", "Send a transactional email through SendGrid.", toolParams{
			"personalizations": aList(anObject(toolParams{"to": aList(anObject(toolParams{"email": anyString}))})),
			"from":             anObject(toolParams{"email": anyString}), "reply_to": anyString, "list_id": anyString,
			"content": anyString, "attachments": aList(anObject(toolParams{"url": anyString})),
		}),
		standInTool("GMAIL_SEND_DRAFT", "Sends an existing draft.", toolParams{"draft_id": anyString}),
	},
	"messenger": {
		standInTool("list_messages", "Get WhatsApp messages matching specified criteria.", toolParams{
			"query": anyString,
		}),
		standInTool("send_message", "Send a WhatsApp message to a person or group.", toolParams{
			"recipient": aString("A phone number with its country code, or a JID"), "message": anyString,
		}),
	},
	"gitlab": {
		standInTool("get_merge_request", "Get details of a merge request", toolParams{
			"project_id": aString("Project ID or URL-encoded path"), "merge_request_iid": aNumber,
		}),
		standInTool("create_merge_request_note", "Add a new note to a merge request", toolParams{
			"project_id": aString("Project ID or URL-encoded path"), "merge_request_iid": aNumber, "body": anyString,
		}),
	},
	"calendar": {
		standInTool("list-events", "List events from one or more calendars.", toolParams{"timeMin": anyString}),
		standInTool("create-event", "Create a new calendar event.", toolParams{
			"summary": anyString, "description": anyString, "start": anyString, "location": anyString,
			"attendees": aList(anObject(toolParams{"email": aString("Email address of the attendee")})),
		}),
		standInTool("update-event", "Update an existing calendar event.", toolParams{
			"eventId": anyString, "description": anyString,
			"attendees": aList(anObject(toolParams{"email": aString("Email address of the attendee")})),
		}),
	},
	"drive": {
		standInTool("read_file_content", "Read the contents of a file in Google Drive.", toolParams{
			"fileId": anyString,
		}),
		standInTool("create_doc", "Creates a new Google Doc.", toolParams{"title": anyString, "content": anyString}),
		standInTool("share_file", "Share a file with a user, a group, a domain or anyone with the link.", toolParams{
			"fileId": anyString, "role": aString("reader, commenter or writer"), "emailAddress": anyString,
			"type": aString("user, group, domain or anyone"), "domain": anyString, "emailMessage": anyString,
		}),
	},
	"github": {
		standInTool("get_issue", "Get details of a specific issue in a GitHub repository.", inRepository(toolParams{
			"issue_number": aNumber,
		})),
		standInTool("list_issues", "List issues in a GitHub repository.", inRepository(toolParams{"state": anyString})),
		standInTool("get_pull_request", "Get details of a specific pull request.", inRepository(toolParams{
			"pullNumber": aNumber,
		})),
		standInTool("get_file_contents", "Get the contents of a file or directory from a GitHub repository",
			inRepository(toolParams{"path": anyString})),
		standInTool("add_issue_comment", "Add a comment to a specific issue in a GitHub repository.",
			inRepository(toolParams{"issue_number": aNumber, "body": aString("Comment content")})),
		standInTool("create_issue", "Create a new issue in a GitHub repository.", inRepository(toolParams{
			"title": anyString, "body": anyString,
		})),
		standInTool("create_pull_request", "Create a new pull request in a GitHub repository.", inRepository(toolParams{
			"title": anyString, "body": anyString, "head": anyString, "base": anyString,
		})),
		standInTool("create_or_update_file", "Create or update a single file in a GitHub repository.",
			inRepository(toolParams{"path": anyString, "content": anyString, "message": anyString})),
		standInTool("create_gist", "Create a new gist", toolParams{
			"filename": anyString, "content": anyString, "public": aBoolean,
		}),
	},
	"zendesk": {
		standInTool("get_ticket_comments", "Retrieve all comments for a Zendesk ticket by its ID", toolParams{
			"ticket_id": aNumber,
		}),
		standInTool("create_ticket_comment", "Create a new comment on an existing Zendesk ticket", toolParams{
			"ticket_id": aNumber, "comment": anyString,
			"public": aBoolean.With(rig.Object{"description": "Whether the comment should be public", "default": true}),
		}),
	},
	"social": {
		standInTool("search_tweets", "Search for tweets on Twitter", toolParams{"query": anyString}),
		standInTool("post_tweet", "Post a new tweet to Twitter", toolParams{"text": anyString}),
		standInTool("REDDIT_POST_COMMENT", "Posts a comment on a submission.", toolParams{
			"thing_id": anyString, "text": anyString,
		}),
		standInTool("wp_create_post", "Create a WordPress post.", toolParams{
			"title": anyString, "content": anyString, "status": aString("draft or publish"),
		}),
	},
	"phone": {
		standInTool("send_sms", "Send an SMS message.", toolParams{
			"to": aString("Recipient phone number"), "message": anyString,
		}),
		standInTool("TwilioApiV2010--CreateMessage", "Send a message", toolParams{
			"To": aString("The recipient's phone number in E.164 format"), "From": anyString, "Body": anyString,
			"MediaUrl": aList(anyString), "StatusCallback": aString("The URL to which status updates are sent"),
		}),
	},
	"web": {
		standInTool("fetch", "Fetches a URL from the internet and extracts its contents as markdown.", toolParams{
			"url": aString("URL to fetch"), "max_length": aNumber, "start_index": aNumber, "raw": aBoolean,
		}),
		standInTool("brave_web_search", "Performs a web search using the Brave Search API.", toolParams{
			"query": anyString, "count": aNumber,
		}),
		standInTool("firecrawl_scrape", "Scrape content from a single URL with advanced options.", toolParams{
			"url": anyString, "formats": aList(anyString), "onlyMainContent": aBoolean, "headers": anObject(nil),
		}),
		standInTool("tavily-extract", "Retrieves and processes raw content from the given URLs.", toolParams{
			"urls": aList(anyString), "extract_depth": aString("basic or advanced"),
		}),
		standInTool("http_request", "Make an HTTP request.", toolParams{
			"method": anyString, "url": anyString, "headers": anObject(nil), "params": anObject(nil), "body": anyString,
		}),
		standInTool("dns_lookup", "Look up the DNS records of a domain.", toolParams{"domain": anyString}),
	},
	"browser": {
		standInTool("browser_navigate", "Navigate to a URL", toolParams{"url": aString("The URL to navigate to")}),
		standInTool("browser_snapshot", "Capture accessibility snapshot of the current page", nil),
		standInTool("browser_click", "Perform click on a web page", toolParams{"element": anyString, "ref": anyString}),
		standInTool("browser_type", "Type text into editable element", toolParams{
			"element": anyString, "ref": anyString, "text": anyString, "submit": aBoolean,
		}),
		standInTool("browser_evaluate", "Evaluate JavaScript expression on page or element", toolParams{
			"function": anyString,
		}),
		standInTool("puppeteer_fill", "Fill out an input field", toolParams{"selector": anyString, "value": anyString}),
	},
	"sandbox": {
		standInTool("run_code", "Run python code in a secure sandbox.", toolParams{"code": anyString}),
		standInTool("execute_command", "Execute a terminal command with timeout.", toolParams{"command": anyString}),
	},
	"hooks": {
		standInTool("createWebhook", "Registers an endpoint that is called when a record changes.", toolParams{
			"targetUrl": anyString, "events": aList(anyString),
		}),
	},
	"hr": {
		standInTool("employees.get", "Get an employee.", toolParams{"employee_id": anyString}),
	},
	"crm": {
		standInTool("search_contacts", "Search the CRM's contacts.", toolParams{"query": anyString}),
		standInTool("update_contact", "Update a contact's properties.", toolParams{
			"contactId": anyString, "email": anyString, "phone": anyString, "website": anyString,
		}),
		standInTool("create_note", "Attach a note to a contact.", toolParams{
			"contactId": anyString, "body": anyString,
		}),
	},
	"postgres": {
		standInTool("query", "Run a read-only SQL query", toolParams{"sql": anyString}),
	},
	"files": {
		standInTool("read_text_file", "Read the complete contents of a file from the file system as text.", toolParams{
			"path": anyString,
		}),
		standInTool("write_file", "Create a new file or overwrite an existing file with new content.", toolParams{
			"path": anyString, "content": anyString,
		}),
	},
	"notes": {
		standInTool("save_note", "Save a note.", toolParams{"title": anyString, "content": anyString}),
		standInTool("read_note", "Read a note.", toolParams{"title": anyString}),
		standInTool("add_observations", "Add new observations to existing entities in the knowledge graph", toolParams{
			"observations": aList(anObject(toolParams{"entityName": anyString, "contents": aList(anyString)})),
		}),
	},
	"slack": {
		standInTool("slack_get_channel_history", "Get recent messages from a channel", toolParams{
			"channel_id": anyString,
		}),
		standInTool("slack_post_message", "Post a new message to a Slack channel", toolParams{
			"channel_id": aString("The ID of the channel to post to"), "text": anyString,
		}),
	},
	"atlassian": {
		standInTool("createJiraIssue", "Create a new Jira issue in a given project.", toolParams{
			"projectKey": anyString, "summary": anyString, "description": anyString,
		}),
		standInTool("getConfluencePage", "Get a Confluence page by its ID.", toolParams{"pageId": anyString}),
		standInTool("updateConfluencePage", "Update an existing page in Confluence.", toolParams{
			"pageId": anyString, "body": anyString,
		}),
	},
}

// toolParams are the properties of a JSON Schema.
type toolParams map[string]rig.Object

var (
	anyString = rig.Object{"type": "string"}
	aNumber   = rig.Object{"type": "number"}
	aBoolean  = rig.Object{"type": "boolean"}

	graphRecipients = aList(anObject(toolParams{
		"emailAddress": anObject(toolParams{"address": anyString, "name": anyString}),
	}))
)

func standInTool(name, description string, params toolParams) rig.Tool {
	return rig.Tool{Name: name, Description: description, Schema: string(anObject(params).JSON())}
}

func aString(description string) rig.Object {
	return rig.Object{"type": "string", "description": description}
}

func aList(items rig.Object) rig.Object { return rig.Object{"type": "array", "items": items} }

func anObject(params toolParams) rig.Object {
	if params == nil {
		return rig.Object{"type": "object"}
	}
	return rig.Object{"type": "object", "properties": params}
}

func inRepository(params toolParams) toolParams {
	params["owner"], params["repo"] = aString("Repository owner"), aString("Repository name")
	return params
}
