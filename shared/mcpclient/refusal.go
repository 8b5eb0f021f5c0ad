package mcpclient

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// statusFailure reads a response whose status is not a success.
func (s *Session) statusFailure(resp *http.Response) *Failure {
	if resp.StatusCode/100 == 3 {
		return s.redirectFailure(resp)
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		body = nil // Half of a credential would escape the mask.
	}
	body = bytes.TrimSpace(s.mask().JSON(body))
	var reply message
	if json.Unmarshal(body, &reply, rawjson.Lenient) != nil || reply.Error != nil && reply.Error.informal {
		reply.Error = nil
	}

	var failure *Failure
	status := resp.StatusCode
	switch wanted := readChallenge(resp.Header, body, s.mask()); {
	case reply.isResult() && len(wanted.schemes) == 0 && status < http.StatusInternalServerError:
		return resultWithStatus(status, reply.Result)
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && wanted.code == invalidToken:
		failure = wanted.failure(status)
	case status == http.StatusForbidden:
		failure = forbidden(wanted, reply.Error, body)
	case reply.Error != nil && status < http.StatusInternalServerError:
		failure = rejection(status, reply.Error)
	case isWebPage(body):
		failure = fail(Rejected, "it answered HTTP %d with a web page", status)
	default:
		failure = fail(Rejected, "it answered HTTP %d %.300q", status, body)
	}
	if status >= http.StatusInternalServerError {
		failure.Fault = Lost
	}
	if wait, ok := egress.RetryAfter(resp.Header.Get("Retry-After"), time.Now()); ok && failure.Fault == Rejected {
		failure.text += fmt.Sprintf(", and asks for a wait of %v", wait.Round(time.Second))
	}
	failure.status, failure.rpc = status, reply.Error
	return failure
}

func (m message) isResult() bool { return !rawjson.Absent(m.ID) && m.Result.Kind() == '{' }

// resultWithStatus words a result that came with the status of a refusal. The server has acted on
// the request, so the Failure does not keep the status, for which the request might be sent again.
func resultWithStatus(status int, result rawjson.Value) *Failure {
	failure := fail(Lost, "it answered HTTP %d with the result %.2000s", status, string(result))
	if members, _ := rawjson.Members(result); members.Get("isError").Kind() == 't' {
		failure.Fault = Rejected
	}
	return failure
}

// aboutScope matches the words of a server that does not use OAuth's own error for a missing scope.
var aboutScope = regexp.MustCompile(`(?i)(insufficient|missing)[ _-](required |oauth )?scope`)

// forbidden words a 403, which need not be about the credential: servers' checks of the Host header send it too.
func forbidden(wanted challenge, rpc *rpcError, body []byte) *Failure {
	if rpc != nil {
		wanted.description = cmp.Or(wanted.description, fmt.Sprintf("%.200s", rpc.Message))
	}
	if wanted.code == "" && !isWebPage(body) && aboutScope.Match(body) {
		wanted.code = insufficientScope
		wanted.description = cmp.Or(wanted.description, fmt.Sprintf("%.200s", body))
	}
	failure := wanted.failure(http.StatusForbidden)
	if isWebPage(body) && len(wanted.schemes) == 0 {
		failure.text += " with a web page, as a firewall does that must first be told to let the gateway in"
	}
	return failure
}

func isWebPage(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }

// redirectFailure names a redirect's target. It is never followed: the
// registry, the policies and a secret's binding all know a server by its URL.
func (s *Session) redirectFailure(resp *http.Response) *Failure {
	status := resp.StatusCode
	failure := fail(Unreachable,
		"it answered with a redirect (HTTP %d), which is never followed; use the final URL", status)
	if target := redirectTarget(s.credentials.current.Load().URL, resp.Header.Get("Location")); target != "" {
		failure = fail(Unreachable, "it answered with a redirect (HTTP %d) to %.200q, which is never followed; "+
			"use that URL if it is the server's, or send a valid credential if it is a sign-in page",
			status, s.mask().Text(target))
	}
	// After these two the server may have acted, and be pointing at the result.
	if status == http.StatusFound || status == http.StatusSeeOther {
		failure.Fault = Lost
	}
	failure.status = status
	return failure
}

// redirectTarget returns a Location without the parts that hold credentials, or "" if it is no web address.
func redirectTarget(from *url.URL, location string) string {
	target, err := from.Parse(location)
	if location == "" || err != nil || target.Scheme != "https" && target.Scheme != "http" {
		return ""
	}
	// A server behind a proxy that ends TLS believes itself to be on plain http.
	if target.Host == from.Host && from.Scheme == "https" {
		target.Scheme = from.Scheme
	}
	return egress.Display(target)
}

// notAResponse words a successful reply whose body does not answer the request.
func notAResponse(body []byte) *Failure {
	failure := fail(Lost, "its reply is not an MCP response to the request")
	if isWebPage(body) {
		failure.text += ", but a web page"
	}
	failure.foreign = true
	return failure
}
