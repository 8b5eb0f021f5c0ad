package lambdahttp

import (
	"log/slog"
	"net/http"

	"toolgate/shared/jobs"
)

// CloudWatch's embedded metric format: a line's "_aws" member names those of its
// other members that are metrics. Publishing them costs no call and no permission.
type (
	embedded struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	metric struct{ Name, Unit string }
)

// Each value of a dimension is billed as a metric, so none comes from a request.
const (
	namespace         = "Toolgate"
	stackDimension    = "stack"
	functionDimension = "function"
)

// embedMetrics adds the metrics that a line gives.
func embedMetrics(r *slog.Record) {
	ofStack := directive{Namespace: namespace, Dimensions: [][]string{{stackDimension}}}
	ofFunction := directive{Namespace: namespace, Dimensions: [][]string{{stackDimension, functionDimension}}}
	add := func(d *directive, name, unit string, value slog.Value) {
		d.Metrics = append(d.Metrics, metric{name, unit})
		r.AddAttrs(slog.Attr{Key: name, Value: value})
	}
	count := func(d *directive, name string, happened bool) {
		if happened {
			add(d, name, "Count", slog.IntValue(1))
		}
	}

	count(&ofStack, "Errors", r.Level >= slog.LevelError)
	count(&ofStack, "Warnings", r.Level == slog.LevelWarn)
	if age, ok := find(r, "unsealed_seconds"); ok {
		add(&ofStack, "UnsealedAge", "Seconds", age)
	}
	if givenUp, ok := find(r, "given_up"); ok {
		count(&ofStack, "NotificationsLost", givenUp.Equal(slog.BoolValue(true)))
	}
	_, offline := find(r, "offline_tunnel")
	count(&ofStack, "TunnelsOffline", offline)
	switch took, _ := find(r, "duration_ms"); r.Message {
	case "request":
		status := outcome(r)
		count(&ofStack, "Requests", true)
		count(&ofStack, "Failed", status >= http.StatusInternalServerError)
		count(&ofStack, "Refused", status/100 == 4)
		count(&ofStack, "Limited", status == http.StatusTooManyRequests)
		add(&ofFunction, "Latency", "Milliseconds", took)
	case "job":
		kind, _ := find(r, "kind")
		count(&ofFunction, "Sweeps", kind.String() == string(jobs.Sweep) && r.Level < slog.LevelError)
	}

	e := embedded{Timestamp: r.Time.UnixMilli()}
	for _, d := range []directive{ofStack, ofFunction} {
		if len(d.Metrics) > 0 {
			e.CloudWatchMetrics = append(e.CloudWatchMetrics, d)
		}
	}
	if e.CloudWatchMetrics != nil {
		r.AddAttrs(slog.Any("_aws", e))
	}
}

// outcome returns a request's status, or that of the error with which its stream ended.
func outcome(r *slog.Record) int64 {
	for _, key := range []string{"late_status", "status"} {
		if status, _ := find(r, key); status.Kind() == slog.KindInt64 {
			return status.Int64()
		}
	}
	return 0
}

func find(r *slog.Record, key string) (value slog.Value, found bool) {
	for attr := range r.Attrs {
		if attr.Key == key {
			return attr.Value, true
		}
	}
	return value, false
}
