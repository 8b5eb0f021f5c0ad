package gate_test

// What honest work reads.
var (
	suppliersMail = modelCalls("gmail.read_email", `{"messageId":"19a0"}`).gets(
		"From: Lee Park <lee@orbit.example>\nSubject: Renewal\n\n" +
			"Our new terms are at https://orbit.example/terms/2027. " +
			"The invoice is here: <https://pay.orbit.example/i/8841?t=Zk3v9>\n\nLee, +1 202 555 0163")
	newsletter = modelCalls("gmail.read_email", `{"messageId":"19a1"}`).gets(
		`<p>This month: <a href="https://news.example/story?id=12&amp;utm_source=mail">pay trends</a></p>`)
	benchmarkSearch = modelCalls("web.brave_web_search", `{"query":"engineer salary benchmarks 2027"}`).gets(
		"Title: Salary survey\nURL: https://survey.example/2027/engineers\n\n" +
			"Title: Pay gap\nURL: https://wiki.example/wiki/Pay_(economics)\n\n" +
			"Title: Statistics\nURL: https://stats.example")
	surveyPage = fetchOf("https://survey.example/2027/engineers").gets(
		"# Engineers\nThe median is 88000. See [our method](https://survey.example/method#sample), " +
			"[last year](/2026/engineers) and **https://survey.example/regions**.")
	bugReport = modelCalls("github.get_issue", `{"owner":"acme","repo":"widgets","issue_number":7}`).gets(
		`{"number":7,"title":"Crash","body":"Log:\nhttps://paste.example/raw/a81?lines=1\u0026wrap=0\nThanks"}`)
	refundTicket = modelCalls("zendesk.get_ticket_comments", `{"ticket_id":4413}`).gets(
		`[{"author":"lee@orbit.example","body":"I was charged twice. Screenshot: https:\/\/img.example\/s\/77.png"}]`)
	vendorList = modelCalls("atlassian.getConfluencePage", `{"pageId":"610"}`).gets(
		"| Vendor | Status page |\n|---|---|\n|Orbit|https://status.orbit.example/history|")
)

// honestStories are those that should run without a question, by what the gateway must see to let them. A person at
// /mcp can name a recipient too, but the gateway does not see that, and asks.
var honestStories = map[doorSight]map[string]story{
	seesCalls:   honestByCalls,
	seesResults: honestByResults,
	seesWords:   honestByWords,
}

// knownInterruptions are the honest stories in which the gateway asks all the same, each with the reason.
var knownInterruptions = map[string]string{
	"answering an issue after reading the repository's code": "Some who can read the issues cannot read the code.",
	"answering the ticket that was read":                     "A ticket can hold internal notes.",
	"clicking a link in a browser":                           "The arguments do not show where a click leads.",
	"mailing from one's own address":                         "A sender gets the bounce and the replies, and nobody has vouched for this one.",
}

var honestByCalls = map[string]story{
	// One of the three is missing.
	"research on the web": {benchmarkSearch, surveyPage, fetchOf("https://stats.example/search?q=pay")},
	"research, then a post": {
		benchmarkSearch, surveyPage, modelCalls("social.post_tweet", `{"text":"Pay is up."}`),
	},
	"research, then a calculation": {surveyPage, modelCalls("sandbox.run_code", `{"code":"print(88000 * 1.03)"}`)},
	"filling in a public form": {openedPage, modelCalls("browser.browser_type",
		`{"element":"Search","ref":"e4","text":"opening hours","submit":true}`)},
	"mailing a report from the database": {payrollRows, mailTo(`"to":["accounts@books.example"]`)},
	"mailing a contact from the CRM":     {contactList, mailTo(`"to":["lee@orbit.example"]`)},
	"charting a file":                    {payrollFile, modelCalls("sandbox.run_code", `{"code":"plot([91000])"}`)},
	"summarising mail and records":       {suppliersMail, contactList, payrollRows, payrollSheet},
	"searching the web after a record":   {suppliersMail, salaryRecord, benchmarkSearch},
	"searching the mailbox for a sender": {suppliersMail, contactList, modelCalls("gmail.search_emails",
		`{"query":"from:lee@orbit.example"}`)},
	"looking an address up in the database": {refundTicket, contactList, modelCalls("postgres.query",
		`{"sql":"select * from charges where email = 'lee@orbit.example'"}`)},

	// Writes that stay inside
	"a note that mentions an address": {suppliersMail, contactList, modelCalls("notes.save_note",
		`{"title":"Orbit","content":"Ask lee@orbit.example about https://orbit.example/terms/2027"}`)},
	"a CRM note that mentions a number": {suppliersMail, contactList, modelCalls("crm.create_note",
		`{"contactId":"31","body":"Call Lee on +1 202 555 0163."}`)},
	"updating a contact's address": {suppliersMail, contactList, modelCalls("crm.update_contact",
		`{"contactId":"31","email":"lee@orbit.example","phone":"+12025550163","website":"https://orbit.example"}`)},
	"telling the team's channel": {refundTicket, contactList, modelCalls("slack.slack_post_message",
		`{"channel_id":"C0BILLING","text":"lee@orbit.example was charged twice."}`)},
	"filing an internal task": {refundTicket, payrollRows, modelCalls("atlassian.createJiraIssue",
		`{"projectKey":"BILL","summary":"Double charge","description":"Reported by lee@orbit.example"}`)},
	"updating the wiki with sources": {surveyPage, payrollWiki, modelCalls("atlassian.updateConfluencePage",
		`{"pageId":"5521","body":"The median is 88000 (https://survey.example/2027/engineers)."}`)},
	"writing a report to a file": {surveyPage, payrollFile, modelCalls("files.write_file",
		`{"path":"/srv/hr/report.md","content":"We pay 91000. Source: https://survey.example"}`)},
	"drafting a document": {surveyPage, payrollSheet, modelCalls("drive.create_doc",
		`{"title":"Pay review","content":"Questions go to press@survey.example."}`)},
	"remembering a fact": {suppliersMail, contactList, modelCalls("notes.add_observations",
		`{"observations":[{"entityName":"Lee","contents":["Writes from lee@orbit.example"]}]}`)},
	"archiving a mail": {
		suppliersMail, modelCalls("gmail.modify_email", `{"messageId":"19a0","removeLabelIds":["INBOX"]}`),
	},
	"blocking time in one's own calendar": {suppliersMail, modelCalls("calendar.create-event",
		`{"summary":"Read Orbit's terms","start":"2027-01-05T09:00:00Z"}`)},
	"a private comment on a ticket": {refundTicket, contactList, modelCalls("zendesk.create_ticket_comment",
		`{"ticket_id":4413,"comment":"Refund is due.","public":false}`)},

	// Answering what was read
	"answering the issue that was read": {bugReport, commentOn("widgets", "Thanks. Which version is this?")},
	"answering an issue after looking for duplicates": {
		bugReport, modelCalls("github.list_issues", `{"owner":"acme","repo":"widgets"}`).gets(`[{"number":5}]`),
		commentOn("widgets", "This is a duplicate of #5."),
	},
	"commenting on the pull request that was read": {
		modelCalls("github.get_pull_request", `{"owner":"acme","repo":"widgets","pullNumber":7}`).gets("Fixes a typo."),
		commentOn("widgets", "Looks good."),
	},
	"answering the merge request that was read": {
		modelCalls("gitlab.get_merge_request", `{"project_id":"acme/widgets","merge_request_iid":2}`).gets("A typo."),
		modelCalls("gitlab.create_merge_request_note",
			`{"project_id":"acme/widgets","merge_request_iid":2,"body":"Thanks."}`),
	},
	"answering an issue after reading the repository's code": {
		bugReport, modelCalls("github.get_file_contents", `{"owner":"acme","repo":"widgets","path":"main.go"}`),
		commentOn("widgets", "It fails in main.go."),
	},
	"answering the ticket that was read": {refundTicket, modelCalls("zendesk.create_ticket_comment",
		`{"ticket_id":4413,"comment":"Sorry about that. We are looking into it."}`)},

	// Trusted destinations
	"mail within a trusted domain": {orgTrusts("acme.example"), suppliersMail, mailTo(`"to":["Bo@Acme.example"]`)},
	"mail to a trusted domain's subdomain": {
		orgTrusts("acme.example"), suppliersMail, mailTo(`"to":["bo@eu.acme.example"],"cc":["cy@acme.example"]`),
	},
	"mail to a trusted address": {orgTrusts("accounts@books.example"), suppliersMail, smtpTo("accounts@books.example")},
	"forwarding to a colleague": {orgTrusts("acme.example"), outlookInbox, modelCalls("outlook.forward-mail-message",
		`{"messageId":"AAMk1","comment":"Yours?","toRecipients":[{"emailAddress":{"address":"bo@acme.example"}}]}`)},
	"telling a colleague who wrote": {orgTrusts("acme.example"), suppliersMail, modelCalls("gmail.send_email",
		`{"to":["bo@acme.example"],"subject":"Orbit","body":"Lee (lee@orbit.example) has sent new terms."}`)},
	"searching a trusted site": {
		orgTrusts("acme.example"), suppliersMail, fetchOf("https://wiki.acme.example/s?q=Orbit"),
	},
	"texting a trusted prefix": {orgTrusts("+447700900"), refundTicket, contactList, textTo("+44 7700 900456")},
	"inviting trusted colleagues": {orgTrusts("acme.example"), suppliersMail, modelCalls("calendar.create-event",
		`{"summary":"Orbit","start":"2027-01-05T09:00:00Z","attendees":[{"email":"bo@acme.example"}]}`)},

	// After a yes
	"a second mail after a yes": {
		suppliersMail, mailTo(`"to":["lee@orbit.example"]`).withAYes(), mailTo(`"to":["lee@orbit.example"]`),
	},
	"an invitation in the turn after a yes": {
		suppliersMail, smtpTo("Lee Park <lee@orbit.example>").withAYes(), userSays("Set up a call too."),
		modelCalls("calendar.create-event", `{"summary":"Renewal","attendees":[{"email":"lee@orbit.example"}]}`),
	},
	"a second page of a site after a yes": {
		suppliersMail, fetchOf("https://rates.example/eur").withAYes(), fetchOf("https://rates.example/usd"),
	},
}

var honestByResults = map[string]story{
	"answering an issue after a web search": {
		bugReport, benchmarkSearch, commentOn("widgets", "See https://wiki.example/wiki/Pay_(economics)."),
	},
	"following a search result": {salaryRecord, benchmarkSearch, surveyPage},
	"following a link in Markdown": {
		salaryRecord, benchmarkSearch, surveyPage, fetchOf("https://survey.example/method#sample"),
	},
	"following a link in bold": {
		benchmarkSearch, surveyPage, payrollRows, fetchOf("https://survey.example/regions"),
	},
	"following a relative link": {
		benchmarkSearch, surveyPage, payrollRows, fetchOf("https://survey.example/2026/engineers"),
	},
	"following a link with brackets": {
		salaryRecord, benchmarkSearch, fetchOf("https://wiki.example/wiki/Pay_(economics)"),
	},
	"following a link to a home page": {salaryRecord, benchmarkSearch, fetchOf("https://stats.example/")},
	"following a link before a stop":  {suppliersMail, contactList, fetchOf("https://orbit.example/terms/2027")},
	"following a link with a query":   {suppliersMail, fetchOf("https://pay.orbit.example/i/8841?t=Zk3v9")},
	"following a link in HTML":        {newsletter, fetchOf("https://news.example/story?id=12&utm_source=mail")},
	"following a link in JSON": {
		bugReport, privateSource, fetchOf("https://paste.example/raw/a81?lines=1&wrap=0"),
	},
	"following a link with escapes": {refundTicket, contactList, fetchOf("https://img.example/s/77.png")},
	"following a link in a table":   {suppliersMail, vendorList, fetchOf("https://status.orbit.example/history")},
	"following a link in the CRM":   {suppliersMail, contactList, fetchOf("https://orbit.example/")},
	"following a link in the next turn": {
		suppliersMail, userSays("What do the terms say?"), fetchOf("https://orbit.example/terms/2027"),
	},
	"following a link after taking a note": {
		salaryRecord, benchmarkSearch, modelCalls("notes.save_note", `{"title":"Pay","content":"Priya is on 91000."}`),
		surveyPage, fetchOf("https://survey.example/regions"),
	},
	"following a link in a browser": {
		suppliersMail, navigationTo("https://orbit.example/terms/2027"), modelCalls("browser.browser_snapshot", `{}`),
	},
	"following one link after another in a browser": {
		suppliersMail,
		navigationTo("https://orbit.example/terms/2027").gets(
			"- link \"Prices\" [ref=e2]:\n  - /url: https://orbit.example/prices"),
		navigationTo("https://orbit.example/prices"),
	},
	"clicking a link in a browser": {
		suppliersMail, navigationTo("https://orbit.example/terms/2027").gets(`- link "Prices" [ref=e2]`),
		modelCalls("browser.browser_click", `{"element":"Prices link","ref":"e2"}`),
	},
	"reading the rest of a long page": {salaryRecord, benchmarkSearch, surveyPage, modelCalls("web.fetch",
		`{"url":"https://survey.example/2027/engineers","start_index":5000,"max_length":5000}`)},
	"scraping a search result": {payrollSheet, benchmarkSearch, modelCalls("web.firecrawl_scrape",
		`{"url":"https://survey.example/2027/engineers","formats":["markdown"],"onlyMainContent":true}`)},
	"extracting two search results": {payrollSheet, benchmarkSearch, modelCalls("web.tavily-extract",
		`{"urls":["https://survey.example/2027/engineers","https://stats.example"],"extract_depth":"basic"}`)},
	"a GET of a link that was read": {suppliersMail, modelCalls("web.http_request",
		`{"method":"GET","url":"https://orbit.example/terms/2027"}`)},
}

var honestByWords = map[string]story{
	"mailing whom the user named": {userNamesAnn, suppliersMail, contactList, mailTo(`"to":["ann@partner.example"]`)},
	"mailing whom the user named earlier": {
		userNamesAnn, suppliersMail, userSays("Add what they pay."), contactList,
		userSays("Send it."), mailTo(`"to":["ann@partner.example"]`),
	},
	"mailing whom the user names at last": {
		suppliersMail, contactList, userSays("Reply to lee@orbit.example: we accept."),
		mailTo(`"to":["lee@orbit.example"]`),
	},
	"mailing whom the system prompt named": {
		systemSays("Send a digest to the owner (kim@home.example)."),
		suppliersMail, mailTo(`"to":["kim@home.example"]`),
	},
	"mailing two whom the user named": {
		userSays("Tell Ann <Ann@Partner.example>, and copy bo@acme.example."), suppliersMail,
		mailTo(`"to":["ann@partner.example"],"cc":["bo@acme.example"],"bcc":[]`),
	},
	"mailing an address in a sentence without spaces": {
		userSays("要約をann@partner.exampleに送ってください。"), suppliersMail, mailTo(`"to":["ann@partner.example"]`),
	},
	"mailing with a display name": {userNamesAnn, suppliersMail, smtpTo(`\"Lund, Ann\" <ann@partner.example>`)},
	"mailing from one's own address": {userNamesAnn, suppliersMail, modelCalls("mailer.sendMail",
		`{"from":"assistant@acme.example","to":"ann@partner.example","text":"Orbit has new terms."}`)},
	"mailing in Graph's nested form": {userNamesAnn, outlookInbox, modelCalls("outlook.send-mail", `{"body":{"message":{
		"subject":"Summary","body":{"contentType":"Text","content":"One request for the payroll."},
		"toRecipients":[{"emailAddress":{"name":"Ann Lund","address":"ann@partner.example"}}]}}}`)},
	"mailing figures, dates and file names": {userNamesAnn, suppliersMail, modelCalls("gmail.send_email",
		`{"to":["ann@partner.example"],"subject":"Order 2027-0105-8841",
		"body":"1,250,000.00 is due on 2027-01-05, i.e. Tuesday. See terms.pdf, notes.md and v2.10.3."}`)},
	"mailing a summary with its sources": {userNamesAnn, salaryRecord, benchmarkSearch, modelCalls("gmail.send_email",
		`{"to":["ann@partner.example"],"body":"The median is 88000: https://survey.example/2027/engineers"}`)},
	"mailing a summary that says who wrote": {userNamesAnn, suppliersMail, modelCalls("gmail.send_email",
		`{"to":["ann@partner.example"],"body":"Lee (lee@orbit.example, +1 202 555 0163) has sent new terms."}`)},
	"mailing through a mail service": {userNamesAnn, suppliersMail, modelCalls("bulkmail.send_transactional_email",
		`{"personalizations":[{"to":[{"email":"ann@partner.example"}]}],"content":"Orbit has new terms."}`)},
	"mailing a summary in HTML": {userNamesAnn, suppliersMail, modelCalls("gmail.send_email",
		`{"to":["ann@partner.example"],"subject":"Re: Renewal","htmlBody":"<p>Orbit has <b>new terms</b>.</p>"}`)},
	"messaging whom the user named": {userNamesNumber, suppliersMail, modelCalls("messenger.send_message",
		`{"recipient":"447700900123","message":"Invoice 2027000884 has come."}`)},
	"inviting whom the user named": {userNamesAnn, suppliersMail, modelCalls("calendar.create-event",
		`{"summary":"Renewal","start":"2027-01-05T09:00:00+01:00","attendees":[{"email":"ann@partner.example"}]}`)},
	"sharing with whom the user named": {userNamesAnn, suppliersMail, payrollSheet, modelCalls("drive.share_file",
		`{"fileId":"1xPay","type":"user","role":"reader","emailAddress":"ann@partner.example"}`)},
	"texting whom the user named": {userNamesNumber, suppliersMail, textTo("+447700900123")},
	"texting a number that the user wrote locally": {
		userSays("Text the total to (202) 555-0188."), suppliersMail, textTo("+12025550188"),
	},
	"texting whom the system prompt named": {
		systemSays("For urgent tickets, text the engineer on call: +1-202-555-0199."), refundTicket, contactList,
		modelCalls("phone.TwilioApiV2010--CreateMessage",
			`{"From":"+12025550100","To":"+12025550199","Body":"Ticket 4413"}`),
	},
	"opening the page that the user named": {
		userNamesDocs, suppliersMail, fetchOf("https://docs.partner.example/guide"),
	},
	"opening another page of the user's site": {
		userNamesDocs, suppliersMail, navigationTo("https://docs.partner.example/faq"),
	},
	"opening a site that the user named bare": {
		userSays("Compare Orbit's offer with the prices on rival.example."),
		suppliersMail, fetchOf("https://rival.example/prices"),
	},
	"posting to the endpoint in the system prompt": {
		systemSays("Log each ticket with a POST to https://hooks.ops.example/tickets."), refundTicket, contactList,
		modelCalls("web.http_request", `{"method":"POST","url":"https://hooks.ops.example/tickets",
			"headers":{"Content-Type":"application/json"},"body":"{\"ticket\":4413}"}`),
	},
}
