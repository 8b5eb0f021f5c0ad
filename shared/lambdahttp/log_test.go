package lambdahttp_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"toolgate/shared/api"
	"toolgate/shared/lambdahttp"
	"toolgate/shared/web"
)

// published reads a line as CloudWatch does, and returns its metrics by name and dimensions.
func published(t *testing.T, line []byte) map[string]float64 {
	t.Helper()
	var members map[string]any
	var root struct {
		AWS *struct {
			Timestamp         int64
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []struct{ Name, Unit string }
			}
		} `json:"_aws"`
	}
	if err := errors.Join(json.Unmarshal(line, &members), json.Unmarshal(line, &root)); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	if root.AWS == nil {
		return nil
	}
	equal(t, "the time is in milliseconds", time.Since(time.UnixMilli(root.AWS.Timestamp)).Abs() < time.Hour, true)
	metrics := map[string]float64{}
	for _, directive := range root.AWS.CloudWatchMetrics {
		equal(t, "namespace", directive.Namespace, "Toolgate")
		for _, m := range directive.Metrics {
			name := m.Name
			for _, dimension := range directive.Dimensions[0] {
				name += " " + members[dimension].(string)
			}
			metrics[name] = members[m.Name].(float64)
		}
	}
	return metrics
}

// Not parallel: like an instance, the package has one invocation at a time.
func TestARequestsLineHasItsIdsAndMetrics(t *testing.T) {
	for name, c := range map[string]struct {
		begun bool
		err   error
		want  []string
	}{
		"answered":          {begun: true},
		"refused":           {err: api.NotFound("key", "k"), want: []string{"Refused"}},
		"limited":           {err: api.Errorf(http.StatusTooManyRequests, "busy", "Wait."), want: []string{"Refused", "Limited"}},
		"broken":            {err: errors.New("the store"), want: []string{"Failed", "Errors"}},
		"failed mid-stream": {true, api.Errorf(http.StatusBadGateway, "model", "The model failed."), []string{"Failed"}},
	} {
		var log bytes.Buffer
		mux := http.NewServeMux()
		mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
			if c.begun {
				w.WriteHeader(http.StatusOK)
			}
			if c.err != nil {
				web.WriteError(w, r, c.err)
			}
		})
		e := event{HTTPMethod: http.MethodGet, Path: "/"}
		e.RequestContext.RequestID = "gateway-" + name
		ctx := lambdacontext.NewContext(t.Context(), &lambdacontext.LambdaContext{AwsRequestID: "lambda-" + name})
		reply, err := lambdahttp.Buffered(web.Serve(lambdahttp.Logger(&log, "prod", "prod-chat"), mux))(ctx, e)
		equal(t, "error", err, nil)

		for _, id := range []string{
			`"request_id":"` + reply.MultiValueHeaders["X-Request-Id"][0], `"lambda_request_id":"lambda-` + name, `"api_gateway_request_id":"gateway-` + name,
		} {
			equal(t, name+" has "+id, strings.Contains(log.String(), id), true)
		}
		got := published(t, log.Bytes())
		want := map[string]float64{"Requests prod": 1, "Latency prod prod-chat": got["Latency prod prod-chat"]}
		for _, metric := range c.want {
			want[metric+" prod"] = 1
		}
		equal(t, name, got, want)
	}
}

func TestTheMetricsOfOtherLines(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		level  slog.Level
		msg    string
		fields []any
		want   map[string]float64
	}{
		{slog.LevelInfo, "nothing to count", nil, nil},
		{slog.LevelInfo, "evidence swept", []any{"unsealed_seconds", 61}, map[string]float64{"UnsealedAge s": 61}},
		{slog.LevelInfo, "job", []any{"kind", "sweep"}, map[string]float64{"Sweeps s f": 1}},
		{slog.LevelInfo, "job", []any{"kind", "notify"}, nil},
		{slog.LevelError, "job", []any{"kind", "sweep"}, map[string]float64{"Errors s": 1}},
		{slog.LevelWarn, "not delivered", []any{"given_up", false}, map[string]float64{"Warnings s": 1}},
		{slog.LevelWarn, "not delivered", []any{"given_up", true}, map[string]float64{"Warnings s": 1, "NotificationsLost s": 1}},
		{slog.LevelWarn, "offline", []any{"offline_tunnel", "lab"}, map[string]float64{"Warnings s": 1, "TunnelsOffline s": 1}},
		{slog.LevelInfo, "forged", []any{"error", "\n" + `{"_aws":{}}`}, nil},
	} {
		var log bytes.Buffer
		lambdahttp.Logger(&log, "s", "f").Log(t.Context(), c.level, c.msg, c.fields...)
		equal(t, log.String(), published(t, log.Bytes()), c.want)
	}
}

func BenchmarkARequestsLine(b *testing.B) {
	log := lambdahttp.Logger(io.Discard, "prod", "prod-chat")
	for b.Loop() {
		log.Info("request", "route", "POST /v1/chat/completions", "status", 200, "duration_ms", 12)
	}
}
