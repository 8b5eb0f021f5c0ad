package outside

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"toolgate/infra/e2e/long"
	"toolgate/shared/ids"
	"toolgate/shared/table/dynamo"
)

const (
	region    = "us-east-1"
	testKey   = "testing"
	motoStart = 2 * time.Minute
)

var (
	stopMoto  = func() {}
	listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:[0-9]+)`)
	motoURL   = sync.OnceValues(startMoto)
)

// AWS is DynamoDB and Secrets Manager as moto serves them on loopback.
type AWS struct {
	Config aws.Config
	Stack  string // A name that no other test has.
}

// Moto returns the emulator, which the tests of a package share. The package's TestMain must be Main.
func Moto(t testing.TB) AWS {
	t.Helper()
	long.SkipIfShort(t)
	if _, err := exec.LookPath("moto_server"); err != nil {
		Missing(t, "moto_server on PATH")
	}
	endpoint, err := motoURL()
	if err != nil {
		t.Fatalf("starting moto: %v", err)
	}
	return AWS{
		Config: aws.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(testKey, testKey, "")},
		Stack:  "test-" + ids.Random(),
	}
}

// Tables creates the stack's tables, and returns their engine.
func (a AWS) Tables(t testing.TB) *dynamo.Engine {
	t.Helper()
	engine := dynamo.New(a.Config, a.Stack)
	if err := engine.CreateTables(t.Context()); err != nil {
		t.Fatal(err)
	}
	return engine
}

// Env returns the environment in which another process reaches the emulator, and nothing else of AWS.
func (a AWS) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + *a.Config.BaseEndpoint, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + testKey, "AWS_SECRET_ACCESS_KEY=" + testKey, "AWS_EC2_METADATA_DISABLED=true",
	}
}

func startMoto() (string, error) {
	ctx, kill := context.WithCancel(context.Background())
	moto := exec.CommandContext(ctx, "moto_server", "-H", "127.0.0.1", "-p", "0")
	// A test may already have emptied AWS_PROFILE, and moto would then fail every request for want of that profile.
	ofAWS := func(variable string) bool { return strings.HasPrefix(variable, "AWS_") }
	moto.Env = append(slices.DeleteFunc(moto.Environ(), ofAWS), "AWS_EC2_METADATA_DISABLED=true")
	log, err := moto.StderrPipe()
	if err == nil {
		err = moto.Start()
	}
	if err != nil {
		kill()
		return "", err
	}
	stop := func() { kill(); _ = moto.Wait() }
	defer time.AfterFunc(motoStart, kill).Stop()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			front := httptest.NewServer(oneAtATime(&url.URL{Scheme: "http", Host: found[1][len("http://"):]}))
			stopMoto = func() { front.Close(); stop() }
			return front.URL, nil
		}
	}
	stop()
	return "", errors.New("it ended before it listened")
}

// oneAtATime serialises requests, since moto's writes are atomic only then. A
// request whose client has gone still holds the lock until moto has finished it.
func oneAtATime(target *url.URL) http.Handler {
	var mu sync.Mutex
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: &http.Transport{DisableKeepAlives: true}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		mu.Lock()
		defer mu.Unlock()
		proxy.ServeHTTP(w, r)
	})
}
