// Package gateway connects the command to the gateway that its environment or a saved login names.
package gateway

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

// The environment's variables.
const (
	EnvURL      = "TOOLGATE_URL"
	EnvAdminKey = "TOOLGATE_ADMIN_KEY"
	EnvAPIKey   = "TOOLGATE_API_KEY"
)

// Connect returns a client with the key in the first of the variables that is set, or else with a saved login.
func Connect(keyVariables ...string) (client api.Client, err error) {
	for _, name := range keyVariables {
		client.Key = cmp.Or(client.Key, strings.TrimSpace(os.Getenv(name)))
	}
	names := strings.Join(keyVariables, " or ")
	if client.Key == "" {
		return connectSignedIn(names)
	}
	if os.Getenv(EnvURL) == "" { // A login's gateway is not assumed, since the key may be another's.
		return client, errNoCredential(names)
	}
	if strings.ContainsFunc(client.Key, unicode.IsControl) {
		return client, console.Errorf(console.Invalid, "%s must hold the key alone, on one line", names)
	}
	client.URL, err = Logins{}.Address("")
	client.HTTP = newHTTPClient()
	return client, err
}

func connectSignedIn(keyNames string) (api.Client, error) {
	logins, err := ReadLogins()
	if err != nil {
		return api.Client{}, err
	}
	address, err := logins.Address("")
	if err != nil {
		return api.Client{}, err
	}
	login, found := logins.ByURL[address]
	if !found {
		return api.Client{}, errNoCredential(keyNames)
	}
	return WithLogin(address, login), nil
}

func errNoCredential(keyNames string) error {
	return console.Errorf(console.Invalid,
		"set %s and %s: `toolgate init --url` prints both, and `toolgate dev` prints how to load them. "+
			"Or, with no key set, sign in with `toolgate login URL`", EnvURL, keyNames)
}

// Address returns the gateway that is meant: the one given, else the environment's, else the latest login's, else "".
func (l Logins) Address(given string) (string, error) {
	name, text := "the URL", given
	if given == "" {
		name, text = EnvURL, os.Getenv(EnvURL)
	}
	if text == "" {
		return l.Latest, nil
	}
	address, err := BaseURL(text)
	if err != nil {
		return "", console.Errorf(console.Invalid, "%s %w", name, err)
	}
	return address, nil
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Timeout:       310 * time.Second, // Past the longest that any function runs for a request.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// BaseURL checks that a key can safely be sent to a URL. Its error follows the URL's name.
func BaseURL(text string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", console.Errorf(console.Invalid, "must be the gateway's address alone, such as https://ID.execute-api.REGION.amazonaws.com/live")
	}
	if addr, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && !addr.IsLoopback() && !addr.IsUnspecified() {
		return "", console.Errorf(console.Invalid, "must use https, unless the gateway is on this machine: the key would travel unencrypted")
	}
	u.Host = strings.ToLower(u.Host) // So that one gateway has one login.
	return u.String(), nil
}

// Poll calls done, soon at first and then every three seconds, until it is true or fails.
// A gateway that is unavailable for four calls in a row does not end the wait.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for pause, failures := 100*time.Millisecond, 0; ; pause = min(pause*3/2, 3*time.Second) {
		switch finished, err := done(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && finished:
			return nil
		case err == nil:
			failures = 0
		case failures == 4 || console.StatusOf(err) != console.Unavailable:
			return err
		default:
			failures++
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
