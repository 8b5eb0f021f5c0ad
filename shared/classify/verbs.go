package classify

import "strings"

// usage says how likely a word is to be a verb. Tool names have no grammar to tell by: "refund" is
// the action in refund_payment and the thing fetched in get_refund.
type usage int

const (
	// firm words are verbs wherever they stand.
	firm usage = iota + 1
	// plain words are verbs unless a read verb governs them, as in get_update_status.
	plain
	// dual words are as often nouns: refund_payment, but also refund_status.
	dual
	// nominal words are mostly nouns, and verbs only at the front: tag_issue, but also issue_tag.
	nominal
	// vague verbs fit a pure computation as well as a change. Their class is only a guess.
	vague
	// light verbs take their class from their object: run_search, run_pipeline, run_command.
	light
)

type verb struct {
	base  string
	class Class
	usage usage
}

// The "+" joins the words of an idiom; see idioms.go.
var verbTable = []struct {
	class Class
	usage usage
	words string
}{
	{Read, firm, `get fetch retrieve describe show find lookup look+up inspect whoami echo enumerate calculate compute
		analyze analyse compare explain summarize summarise validate estimate predict recommend suggest diagnose
		troubleshoot detect identify discover explore geocode parse scrape examine determine locate obtain
		classify grep ls ping whois nslookup traceroute think interpret assess investigate introspect recall
		recognize visualize multiply subtract divide decode peek exists`},
	{Read, dual, `list search read view query check count preview browse diff screenshot research forecast extract
		measure lint blame tail cat wait dry+run`},
	{Read, vague, `convert translate transform render resolve scan crawl ask monitor verify test load filter encode
		evaluate simulate solve audit debug display print aggregate sum rank tokenize transcribe decrypt
		beautify prettify minify plot listen observe poll probe profile answer assert consult`},

	{Write, firm, `create add insert upsert append prepend modify rename send submit publish unpublish replace
		attach detach assign unassign reassign navigate reorder rearrange unarchive undelete unpause unmute unpin
		unstar unfollow unlike unlink unmark unsubscribe untag unwatch unhide subscribe approve reject decline
		dismiss acknowledge reopen reschedule configure customize initialize initialise instantiate activate
		reactivate enable install reinstall deploy+to redeploy provision migrate populate notify unpack unzip
		persist memorize remember amend rebase squash cherry+pick mkdir mv cp mutate rewrite revise
		increment decrement enqueue dequeue requeue resend retweet repost upvote downvote escalate enroll unenroll
		associate disassociate dissociate allocate unbind unmount cordon uncordon resize rerun redo undo ingest
		reindex annotate check+in check+out sign+up set+up turn+on turn+off go+to go+back go+forward mark+as
		opt+in opt+out clock+in clock+out log+in log+out sign+in sign+out login logout signin signout goto unstage
		unmerge ungroup deselect uncheck scaffold snooze rsvp unprotect unfreeze regenerate`},
	{Write, plain, `update set put patch edit write save mark move copy duplicate clone upload import apply
		change alter adjust toggle switch start launch resume retry refresh reload renew restore revert sync
		synchronize register click tap press fill drag hover scroll swipe accept confirm finalize finish
		connect disconnect join mute hide bind mount upgrade downgrade init reply respond forward
		increase decrease extend dispatch broadcast announce inject initiate invoke manage organize
		rotate crop extrude animate speak say dial interact protect freeze unlock fix repair optimize refactor
		embed combine concatenate compress seek skip handle define emit wake tweak correct relocate promote+to
		arm disarm dim setup close pause transition silence boot emulate`},
	{Write, dual, `post open deploy commit push merge fork share archive trigger schedule release lock pin star follow
		like vote tweet store record capture complete select choose split scale backup back+up stash checkout
		checkin signup draw paint paste pull build compile play leave sign claim reserve highlight
		bookmark place issue focus enter spawn`},
	{Write, nominal, `tag label comment message email mail sms link log note draft book flag react rate review
		report track type new index branch snapshot alert request call cache seed zip trim cut fade blur plan
		style group sort control chat remind favorite use train watch input stage queue`},
	{Write, vague, `generate download export format compose produce process encrypt synthesize design enhance upscale
		dump clean`},

	{Destructive, firm, `delete remove destroy erase purge wipe truncate terminate kill cancel abort uninstall prune
		overwrite discard evict expunge shred obliterate annihilate nuke rm rmdir del shutdown shut+down power+off
		poweroff reboot teardown tear+down deprovision decommission deregister unregister undeploy deallocate
		force+push forget exec eval invalidate dispose flushall flushdb rmi empty+trash`},
	{Destructive, plain, `drop clear reset restart stop halt flush deactivate disable suspend quit interrupt rollback
		roll+back cleanup clean+up drain void expire retire unset unload hang+up hangup scrub zap eliminate`},
	{Destructive, dual, `trash`},
	{Destructive, nominal, `bash shell powershell zsh ssh sudo repl applescript osascript kubectl empty end exit`},

	{Financial, firm, `repay unstake disburse liquidate remit reimburse donate top+up topup cash+out write+contract`},
	{Financial, plain, `pay buy sell withdraw redeem borrow lend invest rebalance settle spend`},
	{Financial, dual, `refund charge purchase transfer swap trade deposit stake mint burn payout bid bet wager airdrop`},
	{Financial, nominal, `order invoice bill tip fund wire bridge exercise`},

	{Admin, firm, `revoke authorize authorise deauthorize impersonate unban unblock+user demote chmod chown chgrp
		unshare useradd userdel usermod passwd unsuspend offboard`},
	{Admin, plain, `ban kick elevate`},
	{Admin, dual, `grant invite whitelist blacklist allowlist denylist`},
	{Write, dual, `block unblock promote allow deny restrict assume authenticate onboard`},

	{Write, light, `run execute perform do make take`},
}

// inflection is the grammatical form in which a verb was written.
type inflection int

const (
	bare inflection = iota
	thirdPerson
	gerund
	participle
)

type verbForm struct {
	verb
	inflection inflection
}

// verbForms maps every regular form of every verb to the verb.
var verbForms = inflectVerbs()

func inflectVerbs() map[string]verbForm {
	forms := make(map[string]verbForm, 4096) // Growing it would take a good part of a cold start.
	for _, row := range verbTable {
		for base := range strings.FieldsSeq(row.words) {
			v := verb{base, row.class, row.usage}
			forms[base] = verbForm{v, bare}
			head, rest, isIdiom := strings.Cut(base, idiomJoiner)
			if isIdiom {
				rest = idiomJoiner + rest
			}
			add := func(word string, inflection inflection) {
				if _, taken := forms[word+rest]; !taken {
					forms[word+rest] = verbForm{v, inflection}
				}
			}
			add(withS(head), thirdPerson)
			// Whether a last consonant doubles depends on stress, so both spellings are entered.
			for _, stem := range []string{strings.TrimSuffix(head, "e"), head + head[len(head)-1:]} {
				add(stem+"ing", gerund)
				add(stem+"ed", participle)
			}
		}
	}
	for word, base := range map[string]string{"sent": "send", "written": "write", "overwritten": "overwrite"} {
		forms[word] = verbForm{forms[base].verb, participle}
	}
	return forms
}

// withS returns the plural of a noun, which is also the third person of a verb.
func withS(word string) string {
	n := len(word)
	switch {
	case n > 1 && word[n-1] == 'y' && !strings.ContainsRune("aeiou", rune(word[n-2])):
		return word[:n-1] + "ies"
	case strings.ContainsRune("sxz", rune(word[n-1])), strings.HasSuffix(word, "sh"), strings.HasSuffix(word, "ch"):
		return word + "es"
	}
	return word + "s"
}

// changes reports whether the word is a verb that, taken alone, clearly changes something.
func (v verb) changes() bool { return v.class.above(Read) && v.usage <= plain }

// reads reports whether the word is a verb that, taken alone, clearly changes nothing.
func (v verb) reads() bool { return v.class == Read && v.usage != vague }

// Verbs that the object rules treat alike.
var (
	// keeping verbs make, change or end the thing itself, as opposed to following or messaging it.
	keepingVerbs = newSet(`create add insert upsert new post put patch update set edit modify change alter manage
		configure delete remove destroy drop purge erase reset enable disable activate deactivate reactivate suspend
		lock unlock block unblock register unregister deregister provision deprovision rotate regenerate
		renew restore replace import approve promote onboard enroll unenroll rename terminate invalidate del`)
	// committing verbs bring a payment or an order into being.
	committingVerbs = newSet(`create add new post place submit make send issue execute run perform do process capture
		confirm finalize complete approve accept initiate start open record broadcast sign renew upgrade downgrade
		schedule retry apply generate register settle resume release`)
	amendingVerbs = newSet(`update modify edit change amend replace adjust set manage`)
	// ending verbs are ordinary changes to a ticket, and stop a tab or a machine.
	endingVerbs = newSet(`close pause disconnect release`)
	// meansVerbs can describe how a read tool gets its answer.
	meansVerbs = newSet(`open capture pull select choose track report review call request build compile split sort group
		follow watch use plan complete connect enter input rate chat focus highlight`)
	// riskyReadVerbs usually only look, but often enough start something: test_webhook, verify_domain.
	riskyReadVerbs = newSet(`test verify load resolve evaluate transform simulate print ask answer crawl debug monitor`)
	// demonstrating words open the description of a tool that only shows off a feature.
	demonstrating = newSet(`demonstrate demonstrates illustrates showcases`)
	// answeringWords open many descriptions of read tools, but say nothing in a name.
	answeringWords = newSet(`return returns provide provides give gives respond responds output outputs tell tells
		indicate indicates collect collects gather gathers access accesses see yields reports shows looksup
		reveal reveals expose exposes pulls grab grabs learn understand tracks reviews map screen screens reflect
		brainstorm reason current latest recent historical real+time detailed information details`)
)
