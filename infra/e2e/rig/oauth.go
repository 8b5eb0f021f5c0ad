package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"toolgate/infra/check"
	"toolgate/infra/local/demo/oauthserver"
)

// OAuthOptions choose how an OAuthServer behaves.
type OAuthOptions struct {
	// Loopback serves it at http://127.0.0.1:PORT, for a program that cannot use the rig's network.
	// That takes an exemption, so the rig restarts and its URL changes.
	Loopback       bool
	NoRegistration bool
}

// An OAuthServer is the demo's authorization server and OpenID provider, on the rig's clock.
// It notes what it receives and issues. An endpoint is named by its path, such as oauthserver.TokenPath.
type OAuthServer struct {
	*oauthserver.Server
	Issuer string

	rig *Rig
	mux *http.ServeMux

	mu         sync.Mutex
	keys       []jose.JSONWebKey
	requests   map[string][]url.Values
	intercepts map[string]Interceptor
	issued     []string
	expired    []string
}

// An Interceptor answers in an endpoint's place, and may pass the request on to it. r.Form has been parsed.
type Interceptor func(w http.ResponseWriter, r *http.Request, endpoint http.Handler)

// NewOAuthServer starts an OpenID provider at https://NAME.example.com. It has no people and no clients.
func (r *Rig) NewOAuthServer(name string, options OAuthOptions) *OAuthServer {
	return r.newOAuthServer(name, "", options)
}

func (r *Rig) newOAuthServer(name, resource string, options OAuthOptions) *OAuthServer {
	s := &OAuthServer{
		rig: r, mux: http.NewServeMux(), requests: map[string][]url.Values{}, intercepts: map[string]Interceptor{},
	}
	s.Issuer = r.serve(name, http.HandlerFunc(s.serveHTTP), options.Loopback)
	s.Server = oauthserver.New(oauthserver.Config{
		Issuer: s.Issuer, Title: name, Now: r.Now, Resource: resource, Registration: !options.NoRegistration,
	})
	s.Mount(s.mux)
	s.RotateKey(false)
	return s
}

// serve starts a server that the gateway may reach, and returns its origin.
func (r *Rig) serve(name string, handler http.Handler, loopback bool) string {
	if !loopback {
		return r.Net.Serve(name, handler)
	}
	server := httptest.NewServer(handler)
	check.Cleanup(r.T, func() { server.CloseClientConnections(); server.Close() })
	r.Exempt = append(r.Exempt, server.Listener.Addr().String())
	r.Restart()
	return server.URL
}

func (s *OAuthServer) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = r.ParseForm() // The endpoint refuses a bad one.
	r.Body = io.NopCloser(bytes.NewReader(body))

	s.mu.Lock()
	s.requests[r.URL.Path] = append(s.requests[r.URL.Path], maps.Clone(r.Form))
	intercept := s.intercepts[r.URL.Path]
	s.mu.Unlock()
	if intercept == nil {
		s.answer(w, r)
		return
	}
	intercept(w, r, http.HandlerFunc(s.answer))
}

// answer passes a request to the server itself, and notes the secrets in its reply.
func (s *OAuthServer) answer(w http.ResponseWriter, r *http.Request) {
	if s.hasExpired(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
		r.Header.Del("Authorization")
	}
	reply := httptest.NewRecorder()
	s.mux.ServeHTTP(reply, r)
	var members Object
	_ = json.Unmarshal(reply.Body.Bytes(), &members) // A page has no secrets.
	for _, name := range []string{"access_token", "refresh_token", "id_token", "client_secret"} {
		if secret, ok := members[name].(string); ok {
			s.noteIssued(secret)
		}
	}
	replay(w, reply, reply.Body.Bytes())
}

func replay(w http.ResponseWriter, reply *httptest.ResponseRecorder, body []byte) {
	maps.Copy(w.Header(), reply.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}

func (s *OAuthServer) noteIssued(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issued = append(s.issued, secret)
}

// AddPerson adds somebody, or changes their groups. Their subject is their email.
func (s *OAuthServer) AddPerson(email string, groups ...string) {
	name, _, _ := strings.Cut(email, "@")
	s.PutPerson(oauthserver.Person{Subject: email, Email: email, Name: name, Groups: groups})
}

// Requests returns the query and form of each request that an endpoint has received.
func (s *OAuthServer) Requests(endpoint string) []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[endpoint])
}

// Count returns how many requests the endpoints have received. Naming none counts all.
func (s *OAuthServer) Count(endpoints ...string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for endpoint, requests := range s.requests {
		if len(endpoints) == 0 || slices.Contains(endpoints, endpoint) {
			count += len(requests)
		}
	}
	return count
}

// Refreshes returns how many requests have presented a refresh token.
func (s *OAuthServer) Refreshes() int {
	isOther := func(form url.Values) bool { return form.Get("grant_type") != "refresh_token" }
	return len(slices.DeleteFunc(s.Requests(oauthserver.TokenPath), isOther))
}

// Issued returns every access token, refresh token, ID token and registered client's secret so far.
func (s *OAuthServer) Issued() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.issued)
}

// ExpireTokens ends every access token so far, before the time that its holder was told. Refresh tokens still work.
func (s *OAuthServer) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expired = slices.Clone(s.issued)
}

func (s *OAuthServer) hasExpired(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.expired, token)
}

// Check returns what an access token stands for, if it is in force.
func (s *OAuthServer) Check(token string) (oauthserver.Access, bool) {
	access, ok := s.Server.Check(token)
	return access, ok && !s.hasExpired(token)
}

// RotateKey signs with a new key from now on. The earlier keys stay published only if keepOld is set.
func (s *OAuthServer) RotateKey(keepOld bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !keepOld {
		s.keys = nil
	}
	s.keys = append([]jose.JSONWebKey{oauthserver.NewKey()}, s.keys...)
	s.SetKeys(s.keys...)
}

// JWT signs claims with the current key. iss, iat and exp have defaults, and a nil value leaves a claim out.
func (s *OAuthServer) JWT(claims Object) string {
	now := s.rig.Now()
	all := Object{"iss": s.Issuer, "iat": now.Unix(), "exp": now.Add(oauthserver.TokenLifetime).Unix()}.With(claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	s.mu.Lock()
	key := s.keys[0]
	s.mu.Unlock()
	token, err := oauthserver.Sign(key, all)
	if err != nil {
		s.rig.T.Error(err)
	}
	s.noteIssued(token)
	return token
}

// Intercept gives f each later request to an endpoint, or to any other path. Nil stops that.
func (s *OAuthServer) Intercept(endpoint string, f Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercepts[endpoint] = f
}

// Edit has f change each successful JSON reply of an endpoint. It replaces the endpoint's Interceptor.
func (s *OAuthServer) Edit(endpoint string, f func(reply Object)) {
	s.Intercept(endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		body := reply.Body.Bytes()
		var members Object
		if reply.Code < http.StatusMultipleChoices && json.Unmarshal(body, &members) == nil {
			f(members)
			body = members.JSON()
		}
		replay(w, reply, body)
	})
}

// EditMetadata is Edit for both documents in which the server describes itself.
func (s *OAuthServer) EditMetadata(f func(metadata Object)) {
	s.Edit(oauthserver.DiscoveryPath, f)
	s.Edit(oauthserver.MetadataPath, f)
}

// EditIDToken has f change the claims of each ID token, which JWT then signs. It is an Edit of the token endpoint.
func (s *OAuthServer) EditIDToken(f func(claims Object)) {
	s.Edit(oauthserver.TokenPath, func(reply Object) {
		text, _ := reply["id_token"].(string)
		token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.ES256})
		var claims Object
		if err == nil && token.UnsafeClaimsWithoutVerification(&claims) == nil {
			f(claims)
			reply["id_token"] = s.JWT(claims)
		}
	})
}
