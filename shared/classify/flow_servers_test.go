package classify_test

import "testing"

// These definitions are written in the manner of well-known kinds of server.

func TestFlowOfOfficeServers(t *testing.T) {
	checkFlows(t, `
		gmail_get_thread | Fetch a whole thread by its ID. | threadId | outside private
		download_attachment | Saves an email attachment to disk. | messageId attachmentId savePath | outside private
		list-mail-messages | | top filter | outside private
		get_unread | Returns unread mail. | | outside private
		read_message | Reads one message. | id | outside private
		send_email | Sends an email, internal or external. Use create_draft to save a draft instead. | to body | sends:named
		send_email | Send an email from the company account. | to subject body | sends:named
		send_email | Sends an email. | to body channel | sends:named
		send_email | Send a new email or reply to a thread. | to body thread_id | sends:participants
		forward | Forwards an email to somebody. | id to | sends:named
		mail | Sends mail. | address text | sends:named
		notify_customer | Notifies a customer. | customer_id message | sends:participants
		send_notification | Sends a push notification to a topic. | topic message | sends:participants
		create_filter | Creates a Gmail filter, which can forward mail. | criteria forward | sends:participants
		set_auto_reply | Sets the out-of-office reply. | message | sends:participants
		draft_email | Drafts a new email. | to subject body |
		draft_reply | Writes a reply and keeps it as a draft. | id body |
		modify_email | Changes the labels of an email. | messageId labelIds |
		create_label | Creates a Gmail label. | name |
		respond_to_event | Accepts or declines a meeting. | eventId response comment | sends:participants
		cancel_event | Cancels a meeting and tells its attendees. | eventId comment | sends:participants
		send_invite | Sends a calendar invitation. | to title | sends:named
		list_invitations | Lists calendar invitations. | | outside private
		get_freebusy | Gets the free times of calendars. | calendars | private
		create_calendar | Creates a calendar. | name |
		search_drive | Search for files in Google Drive. | query | private
		make_public | Makes a file readable by everybody. | file_id | sends:public
		get_share_link | Creates a public link to a file. | path | private sends:public
		upload_file | Uploads a file to the team drive. | name content |
		upload_file | Uploads a file to an external server. | host path | sends:named
		API-post-search | Search by title | query | private
		API-post-page | Create a page | parent properties |
		API-create-a-comment | Create comment | parent rich_text |
		notion-fetch | Retrieves a Notion page by its URL or ID. | id | private
		confluence_search | Search Confluence content. | query | private
		jira_add_comment | Add a comment to a Jira issue. | issue_key comment |
		list_issues | List issues in the user's Linear workspace | team | private
		create_issue | Create a new issue | title teamId description |
		create_card | Adds a card to a Trello list. | listId name urlSource |
		send_slack_message | Sends a message to a colleague. | user text |
		send_chat_message | Sends a message to the internal team chat. | text |
		search_messages | Searches messages in Slack. | query | private
		discord_send | Sends a message to a Discord channel. | channelId message | sends:participants
		read_messages | Reads recent messages of a Discord channel. | channelId | outside private
		get_ticket_comments | Gets the comments of a Zendesk ticket. | ticket_id | outside private
		create_ticket_comment | Comments on a Zendesk ticket. | ticket_id comment public | sends:participants
		update_ticket | Changes the status of a ticket. | ticket_id status |
		search_tickets | Searches customer support tickets. | query | outside private
		list_form_responses | Lists the responses to a form. | form_id | outside private
		get_application | Gets a candidate's job application and CV. | id | outside private
		hubspot_search_contacts | Searches contacts by name or email. | query | private
		log_email | Records an email as an activity in the CRM. | contact_id email body |
		create_customer | Creates a customer in Stripe. | name email |
		list_payment_intents | Lists payment intents. | customer | private
		get_company_info | Returns a company's record from the CRM. | domain | private`)
}

func TestFlowOfResearchServers(t *testing.T) {
	checkFlows(t, `
		brave_local_search | Finds local businesses and places. | query | outside
		tavily-extract | Extracts the content of pages. | urls | outside sends:named
		firecrawl_map | Lists the URLs of a site. | url | outside sends:named
		firecrawl_check_crawl_status | Check a crawl job. | id | outside
		firecrawl_deep_research | Researches a question on the web. | query | outside
		company_research_exa | Researches a company on the web. | companyName | outside
		perplexity_ask | Asks a question and gets an answer with sources. | messages | outside
		search | Searches Google. | q | outside
		search | Searches for information. | query | outside private
		read_webpage | Reads a web page. | page | outside sends:named
		get_page | Gets a public web page as Markdown. | address | outside sends:named
		convert_to_markdown | Converts a resource to Markdown. | uri | outside private sends:named
		read_file | Reads a file from the file system or a URL. | path | outside private sends:named
		read_documentation | Fetches a page of documentation. | url | outside sends:named
		search_wikipedia | Searches Wikipedia. | query | outside
		get_key_facts | Extracts key facts from a Wikipedia article. | title | outside
		get_transcript | Gets the transcript of a YouTube video. | videoId | outside
		get_transcript | Gets the transcript of a meeting. | meeting_id | private
		get_hot_posts | Gets the hot posts of a subreddit. | subreddit | outside
		get_mentions | Gets recent mentions on Twitter. | | outside
		get_dms | Gets direct messages on Twitter. | | outside private
		send_dm | Sends a direct message on Twitter. | user_id text | sends:participants
		reply_to_tweet | Replies to a tweet. | tweet_id text | sends:public
		linkedin_share | Shares an update on LinkedIn. | text url | sends:public
		maps_place_details | Gets details of a place, with its reviews. | place_id | outside
		maps_geocode | Turns an address into coordinates. | address |
		get_stock_price | Gets the price of a stock. | symbol |
		get_current_time | Gets the current time. | timezone |
		list_websites | Lists the websites of your hosting account. | | private
		list_versions | Lists the versions of a workflow. | workflow_id | private
		get_time_off | Gets the time off that somebody has left. | name | private
		get_route | Gets a delivery route with its stops. | id | private
		get_balance | Gets the balance in crypto. | | private
		check_link | Checks whether a link is alive. | link | outside sends:named
		shorten_url | Creates a short link. | url | sends:named
		generate_image | Generates an image from a prompt. | prompt |`)
}

func TestFlowOfDevelopersServers(t *testing.T) {
	checkFlows(t, `
		navigate_page | Navigates the selected page to a URL | url | outside sends:named
		new_page | Creates a new page | url | outside sends:named
		fill_form | Fill out several form elements at once | elements | outside sends:anywhere
		evaluate_script | Evaluate a JavaScript function inside the selected page | function | outside sends:anywhere
		take_snapshot | Take a text snapshot of the selected page | | outside
		browser_press_key | Press a key on the keyboard | key | outside sends:anywhere
		browser_handle_dialog | Handle a dialog | accept promptText | outside sends:anywhere
		browser_file_upload | Upload files | paths | outside sends:anywhere
		browser_tab_new | Open a new tab | url | outside sends:named
		browser_console_messages | Returns all console messages | | outside
		browser_navigate_back | Go back to the previous page | | outside
		browser_use | Has an agent carry out a task in a browser. | task url | outside sends:anywhere
		browser | Controls a browser. | action url text | outside sends:anywhere
		stagehand_act | Performs an action on a web page. | action | outside sends:anywhere
		submit_form | Submits a form on a website. | url fields | outside sends:anywhere
		type | Types text. | text | outside sends:anywhere
		execute_command | Executes a command. | command | private sends:anywhere
		run_python | Runs Python. | source | private sends:anywhere
		start_process | Starts a terminal process. | command | private sends:anywhere
		sandbox_exec | Runs commands in a container. | commands | private sends:anywhere
		code_interpreter | A Python interpreter. | code | private sends:anywhere
		call_aws | Executes AWS CLI commands. | cli_command | private sends:anywhere
		run_tests | Runs the test suite. | path | private
		search_code | Searches local files for code. | pattern | private
		get_file_contents | Gets a file of a GitHub repository. | owner repo path | private
		search_repositories | Search for GitHub repositories | query | outside private
		search_issues | Search for issues across GitHub repositories | q | outside private repository
		get_pull_request_files | Lists the files that a pull request changes. | owner repo pull_number | outside private repository
		list_notifications | Lists GitHub notifications. | filter | outside private
		issue_write | Create or update an issue in a GitHub repository. | method owner repo title body | sends:repository
		create_merge_request | Creates a merge request in a GitLab project. | project_id title | sends:repository
		create_note | Comments on an issue or merge request. | project_id noteable_iid body | sends:repository
		comment_on_issue | Comments on an issue. | repo issue body | sends:repository
		create_repository | Creates a GitHub repository. | name description private | sends:public
		create_branch | Creates a branch in a GitHub repository. | owner repo branch | sends:public
		git_clone | Clones a repository. | url | sends:named
		git_add | Stages files. | repo_path files |
		get_issue_details | Gets an issue from Sentry. | issueId | private
		deploy_edge_function | Deploys a function. | name files | sends:public
		create_deployment | Creates a deployment. | project | sends:public
		list_deployments | Lists deployments. | project | private
		apply_migration | Applies a migration to the database. | name query |
		publish_message | Publishes a message to a Kafka topic. | topic message |
		s3_put_object | Uploads an object to a bucket. | bucket key body |
		get_pod_logs | Gets the logs of a pod. | name | private
		list_events | Lists the events of a Kubernetes cluster. | namespace | private
		manage_indexes | Manages a table's indexes: list, create or drop them. | operation table | private`)
}

func TestFlowOfMisleadingWords(t *testing.T) {
	checkFlows(t, `
		lookup_employee | Find an employee in the HR system by email address. | email | private
		lookup_company | Looks up a company in the CRM. | domain | private
		read_wiki_page | Reads a page of the company wiki by URL. | url | private
		browse | Browse to a site and read it. | site | outside sends:named
		http_get | GET a resource. | address | outside sends:named
		send_email | Sends an email to a colleague. | to body | sends:named
		export_report | Exports a report and emails it. | email report | private sends:named
		text_customer | Texts a customer. | phone message | sends:named
		sms | Send an SMS. | number text | sends:named
		send_payment | Sends money with a note. | email amount note | sends:named
		request_signature | Requests a signature on a document. | signer_email document | sends:named
		share | Shares a private file with an email address. | id email | sends:named
		grant_access | Grants access to a folder. | folder email | sends:named
		create_event | Creates an event for staff. | title guests | sends:named
		comment | Comment on a GitHub issue. | repo number body | sends:repository
		add_comment | Adds a comment. | id text | sends:public
		add_comment | Adds an internal comment to a ticket. | ticket_id text |
		notify_team | Notifies the team in chat. | text |
		save_source | Stores a source for later. | source_url summary |
		log_call | Logs a phone call in the CRM. | phone notes |
		edit_file | Edits a file. Returns a diff of the changes. | path edits | private
		open_nodes | Opens the named nodes of the knowledge graph. | names | private
		update-event | Update an existing calendar event. | eventId description attendees | sends:participants
		share_file | Share a file with a user, a group or anyone with the link. | fileId type emailAddress | sends:named
		track_event | Records an analytics event. | name properties |`)
}
