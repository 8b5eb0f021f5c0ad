package classify

import "strings"

type set map[string]bool

func newSet(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// newNouns is newSet with the plurals added.
func newNouns(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word], s[withS(word)] = true, true
	}
	return s
}

// first returns the first of the words that is in s, or "".
func (s set) first(words []string) string {
	for _, word := range words {
		if s[word] {
			return word
		}
	}
	return ""
}

func (s set) any(words []string) bool { return s.first(words) != "" }

// Identity and security.
var (
	// securityNouns make a change administrative wherever they stand in its object.
	securityNouns = newNouns(`permission privilege acl rbac iam credential password passphrase firewall mfa 2fa totp sso
		saml scim oauth oidc rls waf entitlement impersonation api+key apikey access+key ssh+key secret+key
		private+key public+key deploy+key signing+key encryption+key gpg+key kms+key key+pair keypair access+token
		api+token auth+token refresh+token service+token personal+token bearer+token service+account security+group
		security+policy security+rule security+setting access+policy access+control access+rule access+level
		access+list bucket+policy network+policy auth+config role+binding rolebinding branch+protection
		two+factor level+security allowlist whitelist denylist blocklist blacklist ip+access`)
	// identityNouns do so only as the object itself: delete_user, but not delete_user_note.
	identityNouns = newNouns(`user member membership role admin administrator collaborator invitation invite identity
		secret access ownership owner tenant realm organization org principal grant certificate cert
		authentication authorization auth moderator user+account user+group ban sharing`)
	// guardedNouns are administrative only where the text is about identity: a client may be a customer.
	guardedNouns    = newNouns(`group team client policy token key account scope provider application`)
	identityContext = newNouns(`user member realm tenant provider iam oauth oidc sso ldap directory identity auth
		authentication authorization access permission role security credential secret keycloak okta auth0 entra`)
)

// Invitations.
var (
	invitationNouns = newNouns(`invitation invite`)
	eventNouns      = newNouns(`event meeting calendar appointment webinar attendee`)
	// membershipNouns show that an invitation gives lasting rights, even if an event is mentioned.
	membershipNouns = newNouns(`member role admin access organization organisation workspace account collaborator`)
)

// Money.
var (
	// moneyNouns are what a committing verb makes financial.
	moneyNouns = newNouns(`payment payout refund charge invoice bill order trade transaction tx transfer swap purchase
		subscription checkout deposit withdrawal loan bet bid donation remittance disbursement reimbursement money
		fund credit+note credit+memo payment+intent payment+link checkout+session sales+receipt pay+run
		invoice+item auto+renewal renewal position stop+loss take+profit booking reservation liquidity buy sell tip wire ach`)
	// assetNouns are money only when they are sent or moved.
	assetNouns = newNouns(`token coin crypto cryptocurrency currency eth ether btc bitcoin sol usdc usdt sat nft erc20
		erc721 lamport asset money fund cash balance amount`)
	// liveMoneyNouns cost money when they are amended, as a draft invoice does not.
	liveMoneyNouns = newNouns(`subscription leverage margin payment payout payment+intent stop+loss take+profit
		auto+renewal`)
	// stakeNouns move money whichever way they are changed.
	stakeNouns     = newNouns(`liquidity collateral`)
	earningNouns   = newNouns(`fee reward airdrop token winnings yield dividend`)
	travelNouns    = newNouns(`flight hotel room ride trip seat stay`)
	tradingContext = newNouns(`trade trading stock share option futures limit market exchange broker price quantity
		symbol crypto portfolio leverage margin buy sell perpetual liquidity pool`)
	// notMoneyNouns show that "order", "transfer", "subscription" and the like have their other sense.
	notMoneyNouns = newNouns(`work+order sort+order file folder call ticket chat conversation issue repository repo
		playback data database sql db webhook topic event queue sns pubsub newsletter feed notification slide tab
		layer column row face style image cursor mouse window object element battery subtitle map`)
)

// Code, and things that stop.
var (
	codeNouns = newNouns(`sql command cmd code script shell bash powershell terminal python javascript js typescript
		java ruby lua php applescript osascript cli kubectl cypher graphql gql statement ddl dml mutation
		snippet cell notebook repl ssh program arbitrary raw api api+call api+request http+request rpc
		function lambda procedure executable binary subprocess expression`)
	// languageNouns are the query languages that can also write.
	languageNouns = newNouns(`sql cypher graphql gql sqlite mysql postgres postgresql mssql tsql cql aql duckdb
		clickhouse snowflake bigquery`)
	scriptNouns   = newNouns(`javascript js python script code function browser page`)
	rawCallNouns  = newNouns(`api api+call api+request http+request rpc arbitrary raw any command graphql`)
	databaseNouns = newNouns(`database db`)
	queryNouns    = newNouns(`query`)
	readOnlyWords = newSet(`read+only readonly select`)
	terminalNouns = newNouns(`terminal shell repl tmux stdin pty`)
	runningNouns  = newNouns(`tab browser window page session instance server machine vm container cluster process app
		application database service terminal sandbox project`)
	// rosterNouns list people without giving them any rights.
	rosterNouns = newNouns(`ticket issue incident thread conversation case task card list audience segment campaign event`)
	// markerNouns can be removed and put back with nothing lost.
	markerNouns = newNouns(`label tag reaction assignee reviewer watcher follower star like bookmark favorite
		background highlight filter formatting breakpoint`)
	holderNouns = newNouns(`group cart basket playlist album watchlist wishlist favorite`)
	// proposalNouns are taken back, not paid out, when they are withdrawn.
	proposalNouns = newNouns(`contract application offer proposal consent submission envelope message`)
	// machineNouns have snapshots that are stored, unlike that of a web page.
	machineNouns = newNouns(`vm machine server volume disk instance database cluster`)
	backupNouns  = newNouns(`snapshot backup checkpoint`)
	// letterNouns get a reply when they are answered.
	letterNouns = newNouns(`ticket email mail message issue review comment`)
	// caseNouns are closed, not looked up, when they are resolved.
	caseNouns = newNouns(`ticket issue incident alert thread comment conversation case conflict task problem finding
		dispute discussion error alarm market`)
)

// Things that are looked at, and things that are kept.
var (
	// viewNouns name an answer, so a name that ends in one is usually a question.
	viewNouns = newNouns(`info information detail status stat statistic history log metric summary overview metadata
		schema balance price quote rate weather forecast news doc documentation help version health usage quota
		analysis analytics insight trend ranking leaderboard standing score report result content tree diff size
		count list listing search lookup preview estimate guide example reference definition instruction
		transcript timeline activity data time date direction distance elevation ticker order+book orderbook
		candle holding recommendation suggestion comparison screenshot snapshot check diagnostic capability
		availability finder searcher getter reader viewer checker analyzer calculator validator inspector
		aggregation calculation validation find question readme changelog faq fact sentiment indicator fee
		locator screener tracker thinking reasoning converter parser explorer translation prediction`)
	// lookingNouns name an act of looking, which is all that "run" or "perform" then does.
	lookingNouns = newNouns(`search lookup analysis calculation comparison aggregation report screenshot check find get
		diagnostic validation audit scan lint explain research reasoning thinking promql logql nrql soql sosl jql kql sparql`)
	// answerNouns can be "created" or "removed" on the way to an answer without changing anything.
	answerNouns = newNouns(`summary overview analysis list comparison visualization chart graph plot diagram breakdown
		query search url uuid guid hash random number integer string explanation suggestion recommendation insight
		estimate forecast preview report response result output answer prompt question idea example snippet code
		duplicate whitespace html markup ad noise boilerplate clutter filter limit offset parameter context
		pagination sum total information info detail data statistic map markdown json mindmap qr timeline profile`)
	// storedTextNouns are only looked at when they are opened.
	storedTextNouns = newNouns(`node entity observation memory note article result`)
	storageNouns    = newNouns(`file disk directory folder path filesystem locally drive bucket storage database pdf docx
		xlsx pptx`)
	mediaNouns = newNouns(`image video audio speech music song sound voice picture photo`)
	// commonNouns only help to split run-together names and to recognise a name without a verb.
	commonNouns = newNouns(`item record entry note task ticket issue file folder directory dir page post comment message
		email mail event calendar contact customer product project repo repository branch commit table row column
		index collection document object bucket job node pod volume
		sequential flight order server service account wallet image model channel thread card board sheet
		workflow pipeline config setting value name id url link all many one current latest recent my system git
		web site disk cpu memory network stock market company employee location city address cache queue domain
		created updated deleted removed at by as read text`)
)

// Words of grammar.
var (
	conjunctions = newSet(`and or then`)
	prepositions = newSet(`to from for in into on onto of with by at as via using within across between about against
		through under over without per based`)
	destinationWords = newSet(`into onto`)
	determiners      = newSet(`a an the it them all any every each this that these those its their your one both`)
	// subordinators start a clause whose verbs are not the tool's own.
	subordinators = newSet(`that which who whose whom where when whether if how what why before so because since unless
		until while you user+can`)
	negations = newSet(`not never no without cannot nor neither doesnt dont wont cant isnt nothing instead rather`)
	// fillers follow the real object of a name without being it.
	fillers = newSet(`tool api mcp v batch bulk async sync many multiple all request endpoint direct post put`)
)
