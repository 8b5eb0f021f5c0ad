package api

import (
	"context"
	"io"
)

// These methods are short forms of the calls that set a gateway up and check it. Each is one route of the table.

// CreateKey mints a key.
func (c Client) CreateKey(ctx context.Context, spec KeySpec) (CreatedKey, error) {
	return CreateKey.Call(ctx, c, Creation[KeySpec]{Body: spec})
}

// RevokeKey revokes a key.
func (c Client) RevokeKey(ctx context.Context, id string) (Key, error) {
	return RevokeKey.Call(ctx, c, Removal{ID: id})
}

// PutSecret stores, rotates or narrows a vault secret.
func (c Client) PutSecret(ctx context.Context, name string, spec SecretSpec) (Secret, error) {
	return PutSecret.Call(ctx, c, SecretWrite{Name: name, Body: spec})
}

// RevokeSecret stops every use of a vault secret.
func (c Client) RevokeSecret(ctx context.Context, name, reason string) (Secret, error) {
	return RevokeSecret.Call(ctx, c, SecretRevocation{Name: name, Body: &Reason{reason}})
}

// CreateModelRoute adds a model route.
func (c Client) CreateModelRoute(ctx context.Context, spec ModelRouteSpec) (ModelRoute, error) {
	return CreateModelRoute.Call(ctx, c, Creation[ModelRouteSpec]{Body: spec})
}

// ModelRoutes lists every model route.
func (c Client) ModelRoutes(ctx context.Context) ([]ModelRoute, error) {
	return ReadAll(ctx, c, ListModelRoutes, Page{})
}

// UpdateModelRoute changes a model route.
func (c Client) UpdateModelRoute(ctx context.Context, id string, change ModelRoutePatch) (ModelRoute, error) {
	return UpdateModelRoute.Call(ctx, c, ExplainedChange[ModelRoutePatch]{ID: id, Body: change})
}

// UpdateSettings changes settings, and returns them all.
func (c Client) UpdateSettings(ctx context.Context, change SettingsPatch) (Settings, error) {
	return UpdateSettings.Call(ctx, c, Submission[SettingsPatch]{Body: change})
}

// Integrations lists every integration.
func (c Client) Integrations(ctx context.Context) ([]Integration, error) {
	return ReadAll(ctx, c, ListIntegrations, Page{})
}

// CreateIntegration adds a source.
func (c Client) CreateIntegration(ctx context.Context, spec IntegrationSpec) (Integration, error) {
	return CreateIntegration.Call(ctx, c, Creation[IntegrationSpec]{Body: spec})
}

// Discover starts a run of an integration.
func (c Client) Discover(ctx context.Context, id string, request RunRequest) (Run, error) {
	return StartRun.Call(ctx, c, RunStart{ID: id, Body: &request})
}

// Seal seals what is pending.
func (c Client) Seal(ctx context.Context, reason string) (Seal, error) {
	return SealEvidence.Call(ctx, c, Submission[*Reason]{Body: &Reason{reason}})
}

// Export writes every page of the sealed log.
func (c Client) Export(ctx context.Context, w io.Writer) error {
	return ExportEvidence.Copy(ctx, c, ExportQuery{}, w)
}
