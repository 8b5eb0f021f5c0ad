package tunnel

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"toolgate/infra/check"
)

const org = "org_aaaaaaaaaaaaaaaaaaaaaaaaaa"

func TestATokenNamesItsTunnelAndOpensNoOther(t *testing.T) {
	now := time.Now()
	office, token := New(org, "office-2", "key_1", now)
	sameName, _ := New(org, "office-2", "key_1", now)
	ref, _ := RefOf(token)
	check.Equal(t, "what it names", ref, Ref{Org: org, Name: "office-2"})
	check.Equal(t, "its own", office.Admits(token), true)
	check.Equal(t, "another of its name", sameName.Admits(token), false)
	check.Equal(t, "one that does not exist", Tunnel{}.Admits(token), false)
	office.RevokedAt = now
	check.Equal(t, "once revoked", office.Admits(token), false)
}

func TestAConnectorThatKeepsRestartingIsNeverLockedOut(t *testing.T) {
	var p Presence
	now := time.Now()
	for i := range 3 * MaxConnectors {
		c := Connector{ID: fmt.Sprint(i), Servers: []string{"files", fmt.Sprint("own-", i%2)}}
		p = p.With(c, now)
		check.Equal(t, "it is present", p.IsCurrent(c, now), true)
	}
	check.Equal(t, "connectors", len(p.Online(now)), MaxConnectors)
	check.Equal(t, "their servers", p.Servers(now), []string{"files", "own-0", "own-1"})
	check.Equal(t, "connectors a minute later", len(p.Online(now.Add(time.Minute))), 0)
	check.Equal(t, "the last one's servers", p.Servers(now.Add(time.Minute)), []string{"files", "own-1"})
}

func sealedOffer(t testing.TB, to PrivateKey, request Request) (Offer, Key) {
	t.Helper()
	key := newKey()
	sealedKey, err := key.sealTo(Connector{PublicKey: to.Public()}, "exch_1")
	check.Must(t, err)
	sealed, err := key.sealRequest(request)
	check.Must(t, err)
	return Offer{ID: "exch_1", Key: sealedKey, Request: sealed}, key
}

func newPrivateKey(t testing.TB) PrivateKey {
	t.Helper()
	key, err := NewPrivateKey()
	check.Must(t, err)
	return key
}

func TestWhatIsSealedOpensOnlyInItsPlace(t *testing.T) {
	ours := newPrivateKey(t)
	request := Request{Server: "files", Method: "POST", Header: http.Header{"A": {"b"}}, Body: []byte("one\ntwo\xff")}
	offer, doorsKey := sealedOffer(t, ours, request)
	opened, key, err := ours.Open(offer)
	check.Must(t, err)
	check.Equal(t, "the request", opened, request)

	part, err := key.SealPart(1, Part{Body: []byte("three")})
	check.Must(t, err)
	_, err = doorsKey.openPart(1, part)
	check.Must(t, err)

	_, _, anotherConnector := newPrivateKey(t).Open(offer)
	_, _, anotherID := ours.Open(Offer{ID: "exch_2", Key: offer.Key, Request: offer.Request})
	_, anotherNumber := doorsKey.openPart(0, part)
	_, anotherCall := newKey().openPart(1, part)
	_, requestAsPart := doorsKey.openPart(0, offer.Request)
	for i, err := range []error{anotherConnector, anotherID, anotherNumber, anotherCall, requestAsPart} {
		check.Equal(t, fmt.Sprint("case ", i), check.Outcome(err), errUnreadable.Error())
	}
}
