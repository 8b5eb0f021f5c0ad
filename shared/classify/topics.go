package classify

// A topic is a group of words that the flow rules treat alike. The groups overlap.
type topic uint8

// The topics. The tables below give their words.
const (
	// What a tool does.

	creating topic = iota
	keeping
	changing
	removing
	tidying
	reading
	searching
	freeSearch
	fetching
	navigating
	loading
	running
	calling
	connecting
	copying
	operating // These are what a person does with a keyboard or a mouse.
	sending
	replying
	posting
	submitting
	publishing
	sharing
	pushing
	deploying

	// What it works on.

	mail
	messenger // These reach people by their phone or a public account.
	directMessage
	message
	teamChat
	channel
	draft
	comment
	helpdesk
	deskProduct
	submission // These are written by whoever fills in a form or rings up.
	paperwork  // This is made to be sent to somebody.
	forwarding
	outsider
	customer
	internal
	ours
	public
	social
	blog
	article
	paste
	web
	searchEngine
	scraping
	publication
	reference
	library
	page
	pagePart
	gesture
	keystroke
	stepBack
	browser
	browserData
	givenURL
	callback
	rawRequest
	probing
	nameService
	program
	shell
	codeHost
	repository
	issue
	pullRequest
	sourceFile
	tracker
	calendar
	event
	attendee
	access
	document
	media
	database
	ownStore
	ownData
	machinery // This is infrastructure, whose events, messages and issues no person writes.
	workload
	bookkeeping // This is what a service keeps about its texts, without any of them.
	secret
	publicData
	computation
	neutral // This hides a word that would mislead.

	// What its parameters are called.

	urlParameter
	uriParameter
	hostParameter
	remoteParameter
	pageParameter
	queryParameter
	recipientParameter
	numberParameter
	senderParameter
	identifier
	groupParameter
	eventParameter
	freeText
	selectorParameter
	actionParameter
	codeParameter
	ownerParameter
	pullParameter
	trackerParameter
	pathParameter
	accountParameter
)

// A topicRow lists a topic's words. Plurals are implied, and "+" joins a pair.
type topicRow struct {
	topic topic
	words string
}

var verbTopics = []topicRow{
	{creating, `create add new insert upsert append make generate schedule book register open start
		post put submit compose write upload save store record log fork draft place grant give 创建 新建 添加
		新增 上传`},
	{keeping, `save store log record remember bookmark`},
	{changing, `update edit modify change set patch replace rename move reschedule configure manage
		write amend merge mark enable assign 更新 修改 编辑 设置`},
	{removing, `delete remove destroy drop purge clear cancel revoke close stop kill terminate
		uninstall unpublish undeploy unshare unsubscribe unfollow unlike withdraw archive trash dismiss
		disconnect`},
	{tidying, `close quit stop end kill resize install reorder clear delete save configure`},
	{reading, `get list read search find query retrieve fetch show view describe lookup look+up
		inspect check analyze analyse extract export download dump select aggregate transcribe summarize
		summarise browse scan receive poll consume pop watch monitor ask recall explain research`},
	{searching, `search find query lookup look+up research discover resolve 搜索 检索 搜尋 検索`},
	{freeSearch, `search research`},
	{fetching, `fetch download scrape crawl browse visit navigate go+to goto curl wget`},
	{navigating, `navigate go+to goto visit open browse`},
	{loading, `upload import ingest clone attach convert load subscribe install embed export sync
		导入`},
	{running, `run execute exec eval evaluate spawn invoke interpret interact 执行 运行`},
	{calling, `call request make perform dial send`},
	{connecting, `connect`},
	{copying, `copy replicate migrate transfer`},
	{operating, `click dblclick tap type fill press submit select choose drag paste upload enter
		input keypress act interact autofill evaluate dialog 点击 输入`},
	{sending, `send resend forward notify broadcast transmit deliver dispatch texts sms fax 发送 發送 转发
		送信`},
	{replying, `reply respond answer rsvp 回复`},
	{posting, `post comment 评论`},
	{submitting, `submit push report`},
	{publishing, `publish tweet retweet repost toot 发布 发表 投稿`},
	{sharing, `share invite invitation 分享 共享 邀请`},
	{pushing, `push force+push`},
	{deploying, `deploy deploy+to redeploy deployment 部署`},
}

var subjectTopics = []topicRow{
	{mail, `email mail e+mail gmail outlook inbox mailbox imap smtp newsletter sendgrid mailgun
		mailchimp 邮件 邮箱 郵件 メール`},
	{messenger, `sms mms whatsapp whats+app telegram discord wechat imessage messenger twilio viber
		fax voicemail text+message phone+call voice+call outbound+call call+phone call+number 短信 微信`},
	{directMessage, `dm direct+message private+message 私信`},
	{message, `message chat conversation thread notification msg 消息`},
	{teamChat, `slack microsoft+team ms+team mattermost zulip google+chat feishu lark dingtalk wecom
		webex team+chat notify+team message+team 飞书 钉钉 企业微信`},
	{channel, `channel`},
	{draft, `draft 草稿`},
	{comment, `comment review discussion`},
	{helpdesk, `ticket zendesk freshdesk intercom helpdesk help+desk helpscout help+scout gorgias
		support+case support+request support+ticket 工单`},
	{deskProduct, `zendesk freshdesk intercom helpscout help+scout gorgias support+ticket`},
	{submission, `feedback complaint inquiry enquiry form+response survey+response resume cv
		cover+letter applicant job+application customer+review product+review call+transcript
		form+submission its+review user+review guest+review app+review submission`},
	{paperwork, `invoice contract envelope signature quote receipt campaign reminder survey letter
		statement`},
	{forwarding, `auto+reply autoreply auto+responder autoresponder vacation+responder forwarding
		forward redirect`},
	{outsider, `external externally third+party stranger outside vendor supplier partner inbound
		incoming`},
	{customer, `customer client subscriber recipient somebody someone person people candidate
		patient`},
	{internal, `internal internally intranet colleague coworker teammate staff company+chat
		company+channel private+comment private+note private+channel 内部`},
	{ours, `my mine our your own companys organisations organizations the+company corporate
		authenticated current+user private confidential 我的 公司内`},
	{public, `public publicly anyone anybody everyone world+readable everybody status+page 公开`},
	{social, `twitter tweet retweet reddit subreddit linkedin linked+in facebook instagram tiktok
		mastodon toot bluesky bsky youtube you+tube pinterest farcaster nostr weibo bilibili xiaohongshu
		douyin zhihu hacker+news hackernews hn forum discourse stack+overflow stackoverflow social
		social+media twitch quora tumblr 微博 小红书 抖音 知乎 推文 哔哩 帖子`},
	{blog, `blog wordpress substack blog+post 博客`},
	{article, `post article story`},
	{paste, `gist pastebin create+paste a+paste`},
	{web, `web webpage website internet online web+page web+site web+search search+engine
		google+search bing brave duckduckgo baidu tavily exa perplexity serp searxng kagi 网页 网站 互联网 联网
		网络搜索 百度 搜索引擎`},
	{searchEngine, `google yahoo yandex naver`},
	{scraping, `scrape scraper crawl crawler firecrawl spider 抓取 爬取`},
	{publication, `news headline rss wikipedia arxiv pubmed paper preprint scholar patent podcast
		subtitle caption transcript lyric readme yelp tripadvisor airbnb job+posting hotel
		新闻 资讯 论文 热榜
		热搜 热点 字幕 文章`},
	{reference, `doc documentation manual tutorial`},
	{library, `library package module npm pypi crate framework sdk terraform registry huggingface
		hugging+face`},
	{page, `page tab html dom site current+page selected+page new+tab web+page webpage 页面`},
	{pagePart, `element button form field selector dropdown checkbox textbox screen keyboard mouse
		input`},
	{gesture, `click dblclick tap hover scroll swipe screenshot navigate snapshot press+key
		type+text keypress 截图`},
	{keystroke, `type click tap keypress press`},
	{stepBack, `back forward previous go+back go+forward reload`},
	{browser, `browser puppeteer playwright selenium chrome chromium firefox stagehand browserbase
		webdriver devtools current+page active+tab current+tab user+browser users+browser selected+page
		new+tab recent+browser 浏览器`},
	{browserData, `cookie bookmark password local+storage user+browser users+browser open+tab
		browsing+history recent+browser`},
	{givenURL, `http+request from+url by+url 网址 链接`},
	{callback, `webhook web+hook callback proxy hook`},
	{rawRequest, `http http+request api+call api+request any+api api+endpoint arbitrary raw+api
		graphql call+api call+service call+tool curl`},
	{probing, `ping traceroute tracert nslookup dig whois nmap dns+lookup dns+query port+scan ssl
		tls reachable reachability connectivity telnet resolve+host resolve+hostname resolve+domain
		lookup+host host+lookup lookup+domain domain+lookup`},
	{nameService, `dns dns+lookup dns+query nslookup dig whois txt`},
	{program, `code script command cmd shell bash powershell terminal python javascript js
		typescript nodejs ruby applescript osascript cli kubectl snippet cell notebook repl ssh program
		process subprocess sandbox interpreter exec eval 命令 脚本 代码`},
	{shell, `shell bash sh zsh powershell terminal ssh repl applescript osascript kubectl
		interpreter tmux python cli`},
	{codeHost, `github git+hub gitlab git+lab bitbucket gitea gitee forgejo codeberg`},
	{repository, `repository repo 仓库`},
	{issue, `issue`},
	{pullRequest, `pull+request merge+request pr mr`},
	{sourceFile, `file branch commit release tag git remote wiki code diff`},
	{tracker, `jira linear asana trello clickup youtrack redmine monday servicenow sentry sonarqube
		confluence notion salesforce hubspot crm backlog sprint`},
	{calendar, `calendar meeting appointment 日历 日程 会议`},
	{event, `event meeting appointment 日程 会议`},
	{attendee, `attendee guest invitee participant signer invite invitation 参会`},
	{access, `permission collaborator sharing guest access ownership`},
	{document, `file folder document drive spreadsheet sheet attachment pdf directory 文件 文档`},
	{media, `image picture photo audio video media attachment file pdf feed asset`},
	{database, `sql database db table collection cypher sqlite mysql postgres postgresql mongodb
		redis bigquery snowflake clickhouse elasticsearch warehouse 数据库`},
	{ownStore, `note memory knowledge+base knowledge+graph wiki workspace vault obsidian sharepoint
		dropbox onedrive google+drive airtable crm 笔记 知识库`},
	{ownData, `account balance wallet portfolio position order invoice payment customer client
		contact employee salary payroll patient subscription billing member team project task record
		reservation booking lead deal bookmark saved config configuration setting secret credential
		company organisation organization delivery shipment inventory sale revenue expense transaction
		user time+off leave policy report by+title 账户 余额 订单 持仓 我的 团队 员工 客户`},
	{machinery, `log metric alert pod cluster container queue topic kafka mqtt pubsub sqs workflow
		pipeline job instance vm server changeset content+type schema metadata ip network trace error
		git commit vulnerability dag`},
	{workload, `helm manifest kubernetes+resource k8s+resource`},
	{bookkeeping, `label folder count stat statistic setting filter template quota usage analytics
		config rule domain account`},
	{secret, `access+token api+key secret credential password`},
	{publicData, `weather forecast temperature ticker ohlcv candlestick kline orderbook order+book
		stock+price exchange+rate crypto cryptocurrency coin blockchain geocode direction elevation map
		place flight airport train timezone time+zone current+time holiday recipe movie dictionary
		trending stock market+data market+price market+cap trading+pair dividend earning museum
		leaderboard 天气 行情 价格 股票 地图 路线 车票 航班 菜谱`},
	{computation, `calculate calculator math arithmetic sum multiply subtract divide two+number
		random uuid echo think thinking translate encode decode hash convert ping wait validate
		convert+time 计算`},
	{neutral, `email+address mail+address by+email phone+number error+message commit+message
		status+code qr+code zip+code postal+code country+code source+map web+app web+service
		post+request per+page page+size page+token page+number data+type public+key private+key
		shared+drive issue+date street+address wallet+address ip+address billing+address
		shipping+address public+holiday`},
}

var parameterTopics = []topicRow{
	{urlParameter, `url uri link href endpoint website webpage webhook src`},
	{uriParameter, `uri`},
	{hostParameter, `host hostname domain fqdn ip target server address connection+string`},
	{remoteParameter, `host hostname connection+string`},
	{pageParameter, `page address site domain target location source`},
	{queryParameter, `query q keyword search+term`},
	{recipientParameter, `recipient email mail cc bcc phone mobile attendee guest invitee
		participant signer receiver destination to+number to+address email+address phone+number
		share+with address`},
	{numberParameter, `number`},
	{senderParameter, `from sender reply`},
	{identifier, `id name type count`},
	{groupParameter, `segment audience campaign draft+id conversation+id
		mailing+list group`},
	{eventParameter, `event+id meeting+id appointment+id`},
	{freeText, `body text content message comment description title subject note memo`},
	{selectorParameter, `selector xpath ref uid element locator`},
	{actionParameter, `action step instruction task script`},
	{codeParameter, `code script command cmd commandline`},
	{pullParameter, `pull+number pr+number pr+id pull+request merge+request`},
	{ownerParameter, `owner org workspace`},
	{trackerParameter, `project+key issue+key team+id team jql board organization+slug parent
		page+id card+id task+id`},
	{pathParameter, `path filename filepath file directory`},
	{accountParameter, `account customer employee user+id workspace project database`},
}
