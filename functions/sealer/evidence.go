package sealer

import (
	"cmp"
	"context"
	"fmt"

	"toolgate/functions/sealer/ledger"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/rest"
	"toolgate/shared/web"
)

func (f *Function) seal(ctx context.Context, by *auth.Caller, in *api.Submission[*api.Reason]) (api.Seal, error) {
	log, now := f.log(ctx, by), f.Store.Now()
	if _, err := log.Head(ctx); err != nil { // The record of a first key is then sealed with the rest.
		return api.Seal{}, err
	}
	asked := evidence.New(by.Actor(ctx), now, evidence.SealRequested, by.Org.ID, cmp.Or(in.Body, &api.Reason{}).Reason)
	if err := f.Store.Write(ctx, asked.Op()); err != nil {
		return api.Seal{}, err
	}
	done, err := f.catchUp(ctx, log, by.Org.ID, now.Add(sealFor))
	if err != nil {
		return api.Seal{}, err
	}
	head, err := log.Head(ctx)
	return api.Seal{Sealed: done.sealed, Size: head.Size, Complete: done.complete, Checkpoint: head.Checkpoint}, err
}

func (f *Function) checkpoint(ctx context.Context, by *auth.Caller, _ *api.NoInput) (rest.Text, error) {
	head, err := f.log(ctx, by).Head(ctx)
	return rest.Text{Body: []byte(head.Checkpoint)}, err
}

func (f *Function) keys(ctx context.Context, by *auth.Caller, _ *api.NoInput) (api.SigningKeys, error) {
	return f.log(ctx, by).Keys(ctx)
}

func (f *Function) rotate(
	ctx context.Context, by *auth.Caller, in *api.Submission[*api.KeyRotation],
) (api.SigningKeys, error) {
	log := f.log(ctx, by)
	destroy, err := log.Rotate(ctx, *cmp.Or(in.Body, &api.KeyRotation{}))
	if err != nil {
		return api.SigningKeys{}, err
	}
	if err := destroy(); err != nil {
		web.Log(ctx).Warn("a retired signing key waits for the sweep", "org", by.Org.ID, "error", err.Error())
	}
	return log.Keys(ctx)
}

const exportCursor = "%d-of-%d"

func (f *Function) export(ctx context.Context, by *auth.Caller, in *api.ExportQuery) (text rest.Text, err error) {
	var from *ledger.Place
	if in.Cursor != "" {
		from = new(ledger.Place)
		if _, err := fmt.Sscanf(in.Cursor+"\n", exportCursor+"\n", &from.Sent, &from.Size); err != nil {
			return text, ledger.ErrCursor
		}
	}
	page, at, err := f.log(ctx, by).Export(ctx, from, in.Limit, f.Store.Now().Add(readFor))
	text.Body = page
	if at.Sent < at.Size {
		next := api.ExportQuery{Limit: in.Limit, Cursor: fmt.Sprintf(exportCursor, at.Sent, at.Size)}
		text.Next = cmp.Or(f.URL, in.Gateway) + api.ExportEvidence.Target(next)
	}
	return text, err
}
