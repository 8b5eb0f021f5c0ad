package portal

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/web"
)

func (p *portal) playgroundRoutes() {
	p.get("/playground", needing(playground, api.ChatInvoke))
	p.signedIn("POST /playground/chat", func(v *visit) {
		if err := relay(v); err != nil {
			web.WriteError(v.w, v.r, v.explain(err))
		}
	})
}

// An offer is a server that can be ticked, as its entry of mcp_servers.
type offer struct {
	Name, URL, Secret string
	Trust             api.TrustState
}

func playground(v *visit) (view, error) {
	var models []string
	var servers []api.Server
	var own []api.OwnServer // All that a person may know of the inventory without a permission.
	var secrets []api.Secret
	reads := []func() error{func() error { return v.readModels(&models) }}
	if v.Can(api.InventoryRead) {
		reads = append(reads, allInto(&servers, v, api.ListServers, api.ServerQuery{ItemQuery: stillPresent}))
	} else if v.Me.Person != nil {
		reads = append(reads, allInto(&own, v, api.ListOwnServers, api.Page{}))
	}
	if v.Can(api.VaultWrite) {
		reads = append(reads, allInto(&secrets, v, api.ListSecrets, api.Page{}))
	}
	err := together(reads...)
	offered := offers(v.Me.PrincipalID, servers, secrets)
	for _, s := range own {
		offered = append(offered, offer{Name: cmp.Or(s.ToolPrefix, s.Name)})
	}
	slices.SortFunc(offered, func(a, b offer) int { return cmp.Compare(a.Name, b.Name) })
	return view{template: "playground", section: "playground", Title: "Playground", Data: struct {
		Models []string
		Offers []offer
	}{models, offered}}, err
}

// offers returns the inventory's servers, and the others to which a principal may send a vault secret.
func offers(principal string, servers []api.Server, secrets []api.Secret) (list []offer) {
	servers = slices.DeleteFunc(servers, func(s api.Server) bool { return s.Mock })
	registered := func(url string) bool {
		return slices.ContainsFunc(servers, func(s api.Server) bool { return s.URL == url && (s.Blocked || s.TrustState != api.TrustUnregistered) })
	}
	for _, s := range secrets {
		allowed := slices.Contains(s.AllowedPrincipals, "*") || slices.Contains(s.AllowedPrincipals, principal)
		if !allowed || s.RevokedAt != nil || len(s.AllowedURLs) != 1 {
			continue
		}
		// A request cannot reach a server behind a tunnel until that is registered.
		if _, _, isTunnel := egress.SplitTunnelURL(s.AllowedURLs[0]); !isTunnel && !registered(s.AllowedURLs[0]) {
			list = append(list, offer{strings.TrimSuffix(s.Name, "-token"), s.AllowedURLs[0], s.Name, api.TrustUnregistered})
		}
	}
	for _, s := range servers {
		if !s.Blocked && !slices.ContainsFunc(list, func(o offer) bool { return o.URL == s.URL }) {
			o := offer{Name: cmp.Or(s.ToolPrefix, s.Name), Trust: s.TrustState}
			if s.TrustState == api.TrustUnregistered {
				o.URL = s.URL
			}
			list = append(list, o)
		}
	}
	return list
}

func (v *visit) readModels(models *[]string) (err error) {
	*models, err = v.client.Models(v.ctx)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return api.Errorf(http.StatusBadGateway, "api_unreachable", "The models could not be listed: the gateway answered %d %s.", refusal.Status, http.StatusText(refusal.Status))
	}
	return err
}

// relay passes a chat request on, and its reply back as it arrives. It keeps and logs nothing of either.
func relay(v *visit) error {
	body, err := web.ReadJSON(v.w, v.r)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(v.ctx, http.MethodPost, v.ChatURL(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+v.client.Key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := v.guard.Do(req, egress.Administrator, maxReplyBytes)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	v.w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	v.w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(flusher{v.w}, resp.Body) // The page notices a stream that has no end.
	return nil
}

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
