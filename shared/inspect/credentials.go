package inspect

import (
	"regexp"
	"strings"
)

// A span is sensitive data of some kind, at text[start:end].
type span struct {
	kind       string
	start, end int
	worth      worth
}

type form struct {
	kind, prefix string
	needs        byteSet // The prefix's, which rule out most short texts without a search.
	pattern      *regexp.Regexp
}

// A byteSet has a bit for each byte that occurs in a text. Bytes that are 64 apart share one.
type byteSet uint64

func bytesOf(text string) (set byteSet) {
	for i := range len(text) {
		set |= 1 << (text[i] % 64)
	}
	return set
}

func newForm(kind, pattern string) form {
	compiled := regexp.MustCompile(pattern)
	prefix, _ := compiled.LiteralPrefix()
	return form{kind, prefix, bytesOf(prefix), compiled}
}

// The kinds of credential that are not one word.
const (
	privateKey  = "private_key"
	urlPassword = "url_password"
)

// forms are the credentials that their issuers made recognisable. Each pattern begins with fixed text,
// which is searched for first. Where one has a group, only the group is secret.
var forms = []form{
	newForm("anthropic_key", `sk-ant-[a-z]+\d\d-[\w-]{20,}`),
	newForm("aws_access_key", `AKIA[A-Z0-9]{16}\b`),
	newForm("aws_access_key", `ASIA[A-Z2-7]{16}\b`),
	newForm("azure_storage_key", `AccountKey=([A-Za-z0-9+/]{86}==)`),
	newForm("digitalocean_token", `do[opr]_v1_[a-f0-9]{64}`),
	newForm("github_token", `gh[pousr]_[A-Za-z0-9]{36,}`),
	newForm("github_token", `github_pat_\w{50,}`),
	newForm("gitlab_token", `glpat-[\w-]{20,}`),
	newForm("google_api_key", `AIza[\w-]{35,}`),
	newForm("google_oauth_token", `ya29\.[\w.-]{30,}`),
	newForm("google_oauth_token", `GOCSPX-[\w-]{28,}`),
	newForm("huggingface_token", `hf_[A-Za-z0-9]{34,}`),
	newForm("jwt", `eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}`),
	newForm("npm_token", `npm_[A-Za-z0-9]{36,}`),
	newForm("openai_key", `sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})`),
	newForm(privateKey, `-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z0-9 ]{1,40}-----|$)`),
	newForm("pypi_token", `pypi-AgE[\w-]{50,}`),
	newForm("sendgrid_key", `SG\.[\w-]{22}\.[\w-]{43}`),
	newForm("shopify_token", `shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}`),
	newForm("slack_token", `xox[abeprs]-\d+-[A-Za-z0-9-]{8,}`),
	newForm("slack_token", `xapp-\d-[A-Za-z0-9-]{20,}`),
	newForm("slack_webhook", `hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/([A-Za-z0-9]{20,})`),
	newForm("stripe_key", `sk_(?:live|test)_[A-Za-z0-9]{20,}\b`),
	newForm("stripe_key", `rk_(?:live|test)_[A-Za-z0-9]{20,}\b`),
	newForm("toolgate_key", `sk_live_[a-z2-7]{26}_[a-z2-7]{52}`),
	newForm(urlPassword, `://[^\s/?#@:"\\]*:([^\s/?#@"\\]+)@[\w\[]`),
	newForm("webhook_secret", `whsec_[A-Za-z0-9+/]{24,}=*`),
}

// credentials finds all that has a credential's form, examples included, but for a template's slots.
func credentials(text string) (found []span) {
	has := bytesOf(text)
	for _, f := range forms {
		if f.needs&^has != 0 || !strings.Contains(text, f.prefix) {
			continue
		}
		for _, at := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end := at[len(at)-2], at[len(at)-1]
			if f.kind == urlPassword { // People leave an @ in a password unescaped, so it ends at the last.
				end += strings.LastIndexByte(restOfAuthority(text[end:]), '@')
			}
			midWord := letters[f.prefix[0]] != 0 && at[0] > 0 && letters[text[at[0]-1]] != 0
			if !midWord && !template.MatchString(text[start:end]) {
				found = append(found, span{f.kind, start, end, f.worthOf(text, start, end)})
			}
		}
	}
	return found
}
