package local

import (
	"context"

	"toolgate/shared/api"
)

// SignInLink returns an address that signs in to the portal once, as the admin key.
func (g *Gateway) SignInLink(ctx context.Context) (string, error) {
	me, err := api.GetCaller.Call(ctx, g.admin(), api.NoInput{})
	if err != nil {
		return "", err
	}
	code, err := api.CreateSignInCode.Call(ctx, g.admin(), api.ByID{ID: me.Key.ID})
	return g.URL + "/sign-in?code=" + code.Code, err
}
