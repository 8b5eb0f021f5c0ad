package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/redact"
)

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

// badCall is the code of Groq's 400 for a call that it cannot parse or validate. The model may do better next time.
const badCall = "tool_use_failed"

// A passing error may not happen again.
type passing struct {
	error
	wait time.Duration // As long as the provider asks, if it does.
}

func (p passing) Unwrap() error { return p.error }

func unreachable(cause error) error {
	err := api.Errorf(http.StatusBadGateway, "model_provider_unreachable",
		"The model's provider cannot be reached: %s.", egress.Describe(cause))
	if _, refused := errors.AsType[*egress.Refusal](cause); refused {
		return err
	}
	return passing{error: err}
}

// Unusable is the error of a reply that is no answer.
func Unusable(why string) error {
	return api.Errorf(http.StatusBadGateway, "model_interrupted", "The model's answer is incomplete: %s.", why)
}

// Abandoned is the error of an answer that its provider gave up, and may give if it is asked again.
func Abandoned(why string) error { return passing{error: Unusable(why)} }

// Interrupted is the error of a reply that could not be read to its end.
func Interrupted(cause error) error {
	err := Unusable(egress.Describe(cause))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](cause); tooLarge {
		return err
	}
	return passing{error: err}
}

// TooLarge is the error of an answer past the limits.
func TooLarge() error {
	return Unusable(fmt.Sprintf("it is past the limit of %d MB or %d tool calls", MaxAnswerBytes>>20, MaxCalls))
}

// Unauthorised is the error of a credential that the provider does not take.
// A 401 would make a caller doubt its own key.
func Unauthorised(format string, args ...any) *api.Error {
	return api.Errorf(http.StatusBadGateway, "model_provider_unauthorized", format, args...)
}

// A Refusal is an error as a provider gave it.
type Refusal struct {
	Status               int         // 200 for one within a stream that has no status of its own.
	Header               http.Header // Nil within a stream.
	Code, Message, Param string
	Remedy               string // For a credential that is refused, if that is not the route's key.

	overloaded bool
	delay      time.Duration // The wait that its body asks for.
}

// Few providers have a code for these, so their words must do.
var (
	tooLong = regexp.MustCompile(`(?i)context_length_exceeded|(prompt|input) is too long|` +
		`too many (input|total text) (tokens|bytes)|maximum context length|` +
		`exceeds? (the )?(model's |available )?(maximum )?context|input token count.* exceeds|` +
		`context (size|length|window) (has been |is )?exceeded|exceeded model token limit|` +
		`longer than the maximum model length`)
	tooManyTools = regexp.MustCompile(`(?i)'tools'.*(too long|maximum number of items)|too many (tools|functions)|` +
		`(at most|maximum of|more than) \d+ (tools|function)|'toolConfig\.tools'.*less than or equal`)
)

// Err keeps the meaning of an error that the caller can act on, and masks the secrets in it.
func (r Refusal) Err(secrets ...redact.Secret) error {
	mask := redact.NewMask(secrets...)
	// A 503 without a word may be a proxy's, and mean anything.
	r.overloaded = r.Status == statusOverloaded || r.Status == http.StatusServiceUnavailable && r.Message != ""
	r.Message = fmt.Sprintf("%.2000s", mask.Text(cmp.Or(r.Message, "no reason given")))
	r.Code, r.Param = fmt.Sprintf("%.100s", mask.Text(r.Code)), fmt.Sprintf("%.200s", mask.Text(r.Param))
	err, wait := r.meaning(), r.wait()
	err.RetryAfter = int(wait.Round(time.Second) / time.Second)
	if r.Code == badCall {
		return passing{err, wait}
	}
	switch r.Status {
	case http.StatusOK, http.StatusRequestTimeout, http.StatusConflict, http.StatusFailedDependency,
		http.StatusTooManyRequests:
	default:
		if r.Status < http.StatusInternalServerError {
			return err
		}
	}
	if err.Status == http.StatusBadRequest || r.Code == "insufficient_quota" ||
		r.Header.Get("X-Should-Retry") == "false" {
		return err
	}
	return passing{err, wait}
}

func (r Refusal) meaning() *api.Error {
	const rejected = "The model's provider rejected the request: %s"
	invalid := r.Status == http.StatusBadRequest || r.Status == http.StatusRequestEntityTooLarge ||
		r.Status == http.StatusUnprocessableEntity
	unsorted := r.Status == http.StatusOK || r.Status == http.StatusInternalServerError // As llama.cpp gives any error.
	switch {
	case invalid && tooManyTools.MatchString(r.Message):
		return conv.TooManyTools("The provider said: " + r.Message)
	case (invalid || unsorted) && tooLong.MatchString(r.Code+" "+r.Message):
		return api.Errorf(http.StatusBadRequest, conv.CodeTooLong, rejected, r.Message).
			About(cmp.Or(r.Param, "messages"))
	case invalid:
		return api.Errorf(http.StatusBadRequest, cmp.Or(r.Code, "model_rejected_request"), rejected, r.Message).
			About(r.Param)
	case r.Status == http.StatusTooManyRequests:
		return api.Errorf(r.Status, cmp.Or(r.Code, "rate_limit_exceeded"),
			"The model's provider is limiting requests: %s", r.Message)
	case r.overloaded:
		return api.Errorf(http.StatusServiceUnavailable, "model_overloaded",
			"The model's provider is overloaded (HTTP %d): %s", r.Status, r.Message)
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		// Its message may quote part of the key, or name the operator's account.
		return Unauthorised("The model's provider answered HTTP %d. %s", r.Status,
			cmp.Or(r.Remedy, "Check the route's vault_secret."))
	}
	return api.Errorf(http.StatusBadGateway, "model_provider_error", "The model's provider failed (HTTP %d): %s",
		r.Status, r.Message)
}

// wait returns how long the provider asks to be left alone, up to a day, or 0.
func (r Refusal) wait() time.Duration {
	const longest = 24 * time.Hour
	if ms, err := strconv.ParseFloat(r.Header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		ms = min(ms, float64(longest.Milliseconds()))
		return time.Duration(ms * float64(time.Millisecond))
	}
	wait, _ := egress.RetryAfter(r.Header.Get("Retry-After"), time.Now())
	return min(cmp.Or(wait, r.delay), longest)
}
