package deploy_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/lambdahttp"
)

const alarmType = "AWS::CloudWatch::Alarm"

type metric struct {
	Namespace, MetricName string
	Dimensions            []struct{ Name, Value string }
}

// String returns the metric as a dashboard lists it.
func (m metric) String() string {
	parts := []string{m.Namespace, m.MetricName}
	for _, d := range m.Dimensions {
		parts = append(parts, d.Name, d.Value)
	}
	return strings.Join(parts, " ")
}

// published returns the metrics that CloudWatch would take from a log.
func published(t testing.TB, log string) (metrics []string) {
	t.Helper()
	for line := range strings.Lines(log) {
		var members rig.Object
		var root struct {
			AWS struct {
				CloudWatchMetrics []struct {
					Namespace  string
					Dimensions [][]string
					Metrics    []struct{ Name string }
				}
			} `json:"_aws"`
		}
		rig.Equal(t, line, []error{json.Unmarshal([]byte(line), &members), json.Unmarshal([]byte(line), &root)}, []error{nil, nil})
		for _, directive := range root.AWS.CloudWatchMetrics {
			for _, m := range directive.Metrics {
				name := directive.Namespace + " " + m.Name
				for _, dimension := range directive.Dimensions[0] {
					name += " " + dimension + " " + members[dimension].(string)
				}
				metrics = append(metrics, name)
			}
		}
	}
	return metrics
}

func (p properties) watched() (metrics []string) {
	for _, m := range p.Metrics {
		if m.MetricStat != nil {
			metrics = append(metrics, m.MetricStat.Metric.String())
		}
	}
	if metrics == nil {
		return []string{p.String()}
	}
	return metrics
}

// feeds checks that a function's log has the metric that an alarm watches.
func (d deployment) feeds(log, alarm string) {
	d.T.Helper()
	function := strings.TrimSuffix(alarm, "StalledAlarm")
	want := strings.Replace(d.lambda.tp.Resources[alarm].Properties.String(), " "+function, " "+d.lambda.tp.Resources[function].Properties.FunctionName, 1)
	if got := published(d.T, log); !slices.Contains(got, want) {
		d.T.Errorf("%s watches %q, and the log has only %q", alarm, want, got)
	}
}

func TestAlarmsAndTheDashboardShowMetricsThatArePublished(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t)
	var log bytes.Buffer
	for name := range tp.all(functionType) { // A reference to a function is its name.
		logger := lambdahttp.Logger(&log, stackName, name)
		logger.Error("request", "status", 500, "duration_ms", 1)
		logger.Warn("request", "status", 429, "duration_ms", 1, "given_up", true)
		logger.Warn("a tunnel is offline", "offline_tunnel", "office")
		logger.Info("job", "kind", "sweep", "unsealed_seconds", 1)
	}
	known := published(t, log.String())

	var dashboard struct {
		Widgets []struct {
			Properties struct {
				Alarms  []string
				Metrics [][]string
			}
		}
	}
	rig.Equal(t, "reading the dashboard", json.Unmarshal([]byte(tp.Resources["Dashboard"].Properties.DashboardBody), &dashboard), nil)
	var shown []string
	for _, widget := range dashboard.Widgets {
		for _, parts := range widget.Properties.Metrics {
			shown = append(shown, strings.Join(parts, " "))
		}
	}
	var alarms, watched []string
	for name, alarm := range tp.all(alarmType) {
		rig.Equal(t, name+" notifies", alarm.Properties.AlarmActions, []string{tp.Outputs["AlarmTopic"].Value})
		rig.Equal(t, name+" is within CloudWatch's limit of metrics", len(alarm.Properties.watched()) <= 10, true)
		alarms, watched = append(alarms, name+".Arn"), append(watched, alarm.Properties.watched()...)
	}
	rig.Equal(t, "alarms on the dashboard", slices.Sorted(slices.Values(dashboard.Widgets[0].Properties.Alarms)), slices.Sorted(slices.Values(alarms)))
	for _, m := range slices.Concat(watched, shown) {
		rig.Equal(t, m+" is published", strings.HasPrefix(m, "AWS/") || slices.Contains(known, m), true)
	}
	for name := range tp.all(functionType) {
		rig.Contains(t, "what is watched", strings.Join(watched, ",")+",", "AWS/Lambda Errors FunctionName "+name+",", "AWS/Lambda Throttles FunctionName "+name+",")
	}
}

func TestEveryFunctionKeepsItsLogAndItsFailedJobs(t *testing.T) {
	t.Parallel()
	tp := readTemplate(t, "LogRetentionDays", "90")
	for name, f := range tp.all(functionType) {
		group := f.Properties.LoggingConfig.LogGroup
		rig.Equal(t, name+"'s log is kept for", tp.Resources[group].Properties.RetentionInDays, "90")
		tp.expect(t, attempt{action: "logs:PutLogEvents", resource: group + ".Arn"}, name)

		sweep, works := f.Properties.Events["Sweep"]
		_, maySend := tp.grantFor(name, attempt{action: "sqs:SendMessage", resource: "FailedJobs.Arn"})
		if rig.Equal(t, name+" may send failed jobs", maySend, works); works {
			rig.Equal(t, name+"'s schedule", sweep.Properties, route{Schedule: "rate(1 minute)", Input: `{"kind":"sweep"}`})
			rig.Equal(t, name+"'s failed jobs", f.Properties.EventInvokeConfig.DestinationConfig.OnFailure.Destination, "FailedJobs.Arn")
			rig.Equal(t, name+"'s silence", tp.Resources[name+"StalledAlarm"].Properties.TreatMissingData, "breaching")
		}
	}
}

func TestEveryRouteIsThrottled(t *testing.T) {
	t.Parallel()
	rig.Equal(t, "limits", readTemplate(t, "RequestsPerSecond", "7", "RequestBurst", "9").Resources["Api"].Properties.MethodSettings,
		[]map[string]string{{"ResourcePath": "/*", "HttpMethod": "*", "ThrottlingRateLimit": "7", "ThrottlingBurstLimit": "9"}})
}

func TestAFailedJobAlarmsForAsLongAsItIsQueued(t *testing.T) {
	t.Parallel()
	alarm := readTemplate(t).Resources["FailedJobsAlarm"].Properties
	rig.Equal(t, "what is watched", alarm.Statistic+" "+alarm.String(), "Maximum AWS/SQS ApproximateNumberOfMessagesVisible QueueName FailedJobs.QueueName")
}
