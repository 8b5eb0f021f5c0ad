package peers_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestThePreloadEndsAProgramThatNamesAnotherHost(t *testing.T) {
	t.Parallel()
	needNode(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the program connected")
	}))
	defer server.Close()
	port := rig.Must(url.Parse(server.URL))(t).Port()
	// The program resolves every name to this test's server, so it stays on loopback even if the preload fails.
	const program = `
		import dns from "node:dns";
		dns.lookup = (_host, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]);
		await fetch(process.argv[1]).catch(() => {});`

	for _, scheme := range []string{"http", "https"} {
		address := scheme + "://traces.invalid:" + port
		out, err := node(t, "--input-type=module", "--eval", program, address).CombinedOutput()

		rig.Equal(t, "it failed", err != nil, true)
		rig.Equal(t, "its output", string(out), "refused a connection to traces.invalid\n")
	}
}
