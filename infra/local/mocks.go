package local

import (
	"context"
	"errors"
	"slices"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

const runPoll = 5 * time.Millisecond

// addMocks adds each mock integration that is missing, and returns once each
// has been discovered. Their data never changes, so they have no schedule.
// The rest of the demo's data follows.
func addMocks(ctx context.Context, admin api.Client, maker *keyMaker) error {
	existing, err := admin.Integrations(ctx)
	if err != nil {
		return err
	}
	for _, connector := range registry.Connectors() {
		if connector.Mode != api.ModeMock {
			continue
		}
		var mock api.Integration
		if i := slices.IndexFunc(existing, func(i api.Integration) bool { return i.Kind == connector.Kind && i.Mode == api.ModeMock }); i >= 0 {
			mock = existing[i]
		} else {
			mock, err = admin.CreateIntegration(ctx, api.IntegrationSpec{Kind: connector.Kind, Name: connector.Name, Mode: api.ModeMock, ScheduleMinutes: new(0)})
		}
		if err == nil && mock.LastSuccessAt == nil {
			err = discover(ctx, admin, mock.ID)
		}
		if err != nil {
			return err
		}
	}
	if err := addStory(ctx, admin, maker); err != nil {
		return err
	}
	return addWebhook(ctx, admin)
}

// discover waits for a run to end. How it ended is in the run, and does not stop the gateway.
func discover(ctx context.Context, admin api.Client, integration string) error {
	_, err := Discover(ctx, admin, integration)
	if hasCode(err, "run_in_progress") {
		return nil // An earlier start asked for it, and the schedule takes it up.
	}
	return err
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// Discover runs an integration of a local gateway, and returns the run once it has ended.
func Discover(ctx context.Context, admin api.Client, integration string) (api.Run, error) {
	run, err := admin.Discover(ctx, integration, api.RunRequest{})
	if err != nil {
		return run, err
	}
	return awaitRun(ctx, admin, run)
}

// pauseSince sleeps longer as a wait goes on, since a server can take minutes to answer and each poll is logged.
func pauseSince(began time.Time) { time.Sleep(min(max(time.Since(began)/4, runPoll), 3*time.Second)) }

func awaitRun(ctx context.Context, admin api.Client, run api.Run) (_ api.Run, err error) {
	began := time.Now()
	for err == nil && run.Status == api.RunRunning {
		pauseSince(began)
		run, err = api.GetRun.Call(ctx, admin, api.ByID{ID: run.ID})
	}
	return run, err
}
