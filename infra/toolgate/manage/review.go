package manage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

// A review is a server with exactly the definitions that its capability hash stands for.
type review struct {
	api.Server
	Tools    []api.DefinedTool `json:"tools"`
	Content  []api.DefinedTool `json:"content,omitempty"` // Its resources, prompts and instructions.
	Findings []api.Finding     `json:"findings"`
}

// readReview reads the server before and after its tools, since a run may be replacing them.
func readReview(s *Session, name string) (r review, err error) {
	r.Server, err = get(s, servers, name, api.GetServer)
	if err != nil {
		return r, err
	}
	present := api.ToolQuery{ItemQuery: api.ItemQuery{Present: "true"}, ServerID: r.ID, Kind: api.AllKinds}
	all, err := api.ReadAll(s.ctx, s.client, api.ListTools, present)
	if err != nil {
		return r, err
	}
	slices.SortFunc(all, func(a, b api.DefinedTool) int { return cmp.Compare(a.Key, b.Key) })
	for _, tool := range all {
		if tool.Kind.IsContent() {
			r.Content = append(r.Content, tool)
		} else {
			r.Tools = append(r.Tools, tool)
		}
	}
	open := api.FindingQuery{ServerID: r.ID, Status: api.FindingOpen}
	r.Findings, err = api.ReadAll(s.ctx, s.client, api.ListFindings, open)
	if err != nil {
		return r, err
	}
	after, err := get(s, servers, r.ID, api.GetServer)
	if err == nil && !r.SteadyUntil(after) {
		err = console.Errorf(console.Conflict, "a run is storing the changed tools of %s, or was interrupted: try again once one has succeeded", r.Name)
	}
	return r, err
}

// print ends with what a terminal should still show: the summary, the findings and the hash.
func (r review) print(p console.Page) {
	all := slices.Concat(r.Tools, r.Content)
	for _, tool := range all {
		printTool(p, tool)
		p.Line("")
	}
	console.Table(p, all, toolHeader, toolRow)
	for _, finding := range r.Findings {
		p.Line("")
		printFinding(p, finding)
	}
	p.Line("")
	p.Fields("Server", r.Name, "Id", r.ID, "URL", r.URL, "State", serverState(r.Server), "Secret", secretOf(r.Server),
		"A change stops", stoppedBy(r.OnChange), "Timeout", timeoutOf(r.Server),
		"Risk", strconv.Itoa(r.RiskScore), "Reviewed", console.Time(r.ReviewedAt), "Hash", r.CapabilityHash)
}

// secretOf says which secret a server's calls use, or would use once it is approved.
func secretOf(server api.Server) string {
	switch offer := server.SecretOffer; {
	case offer == nil:
		return server.VaultSecret
	case offer.Problem != "":
		return "none. " + offer.Problem
	case offer.Default:
		return fmt.Sprintf("%s, its integration's, for %s, unless you approve with --no-secret",
			offer.VaultSecret, offer.Users())
	default:
		return "none. Its integration has " + offer.VaultSecret
	}
}

type showServer struct {
	Server string `arg:"" help:"Its name, URL or id."`
}

func (c *showServer) Run(s *Session) error {
	r, err := readReview(s, c.Server)
	if err != nil {
		return err
	}
	if err := s.Result(r, r.print); err != nil {
		return err
	}
	if r.CapabilityHash != "" && (!r.TrustState.Reviewed() || r.AwaitsReview()) {
		s.Note("To approve exactly this: toolgate servers approve %s --hash %s --reason TEXT", r.ID, r.CapabilityHash)
	}
	return nil
}

type approveServer struct {
	ServerChange
	Hash     string  `placeholder:"HASH" help:"The hash that servers show printed. Without it, the server is shown and you are asked."`
	Secret   *string `xor:"secret" placeholder:"NAME" help:"The vault secret for its calls. At a first approval, by default its integration's."`
	NoSecret bool    `xor:"secret" help:"Give its calls no vault secret."`

	OnChange *api.OnChange `enum:"server,tool" placeholder:"server|tool" help:"What a later change stops: all its privileged tools, or only new and changed ones. By default as before, and at first server."`
}

func (c *approveServer) Run(s *Session) error {
	if c.NoSecret {
		c.Secret = new("")
	}
	if c.Hash == "" {
		if err := c.ask(s); err != nil {
			return err
		}
	}
	server, err := c.change(s, api.ServerPatch{
		TrustState: new(api.TrustApproved), CapabilityHash: c.Hash, VaultSecret: c.Secret, OnChange: c.OnChange,
	})
	if err != nil || c.NoSecret {
		return err
	}
	if server.VaultSecret != "" {
		notePrincipals(s, server.VaultSecret)
	}
	if offer := server.SecretOffer; offer != nil {
		if offer.Problem != "" {
			s.Note("Warning: %s", offer.Problem)
		}
		s.Note("Its calls are sent without a secret. To use its integration's: "+
			"toolgate servers secret %s %s --reason TEXT", server.ID, console.Word(offer.VaultSecret))
	}
	return nil
}

// ask shows the server, and on a yes takes the id, hash and secret that it showed.
func (c *approveServer) ask(s *Session) error {
	r, err := readReview(s, c.Server)
	if err != nil {
		return err
	}
	if r.CapabilityHash == "" {
		return console.Errorf(console.Conflict, "no tools of %s are known: add an integration for it, and run `toolgate discover`", r.Name)
	}
	if !console.Attended() {
		return console.Errorf(console.Invalid, "there is no terminal to ask at: read `toolgate servers show %s`, and give its --hash", console.Word(c.Server))
	}
	question := "Approve these definitions?"
	switch offer := r.SecretOffer; {
	case c.Secret != nil:
		r.VaultSecret, r.SecretOffer = *c.Secret, nil
	case offer != nil && offer.Default:
		c.Secret = &offer.VaultSecret
		question = "Approve these definitions, and use the secret " + offer.VaultSecret + " for calls?"
	default:
		c.Secret = r.DeclineOffer()
	}
	r.OnChange = *cmp.Or(c.OnChange, &r.OnChange)
	r.print(s.Aside())
	if c.OnChange == nil && r.OnChange != api.OnChangeTool {
		s.Note("To have a change stop only the new and changed tools, approve with --on-change tool.")
	}
	yes, err := s.Confirm(s.ctx, question)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !yes {
		return console.Errorf(console.NotApproved, "%s was not approved", r.Name)
	}
	c.Server, c.Hash = r.ID, r.CapabilityHash
	return nil
}
