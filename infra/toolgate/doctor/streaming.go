package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

const question = "Count from 1 to 60, with a space between the numbers. Say nothing else."

// An arrival is bytes that came with no pause among them.
type arrival struct {
	at    time.Duration // Since the request was sent.
	bytes int
	whole bool // It ends where an event does.
}

const (
	pause       = 2 * time.Millisecond // The least that parts two arrivals.
	bufferBytes = 4000                 // Just under the smallest buffer that proxies commonly fill.
	minPrompt   = 3
	minSpread   = 100 * time.Millisecond
)

const (
	checkRoute = "Check the route's upstream model and URL in `toolgate models`, and the provider's status and quota."
	subscribe  = " On Bedrock, an administrator must first subscribe the account to a Marketplace model, and submit the use-case form for Anthropic's. " +
		"The gateway's role cannot, and until then calls may work for 15 minutes and then be denied."
)

var modelRemedies = map[string]string{
	"model_not_found":             "Give a --model that `toolgate models` lists, or add a route for it.",
	"model_provider_unauthorized": "Rotate the route's secret. For Bedrock, check the stack's BedrockModels." + subscribe,
	"model_provider_error":        checkRoute + subscribe,
	"model_provider_unreachable":  "Check the route's URL, and that the chat function's network reaches it.",
	"url_not_allowed":             "A private provider needs an entry in the stack's ExemptHosts.",
	"vault_secret_not_allowed":    "Store the route's secret again, with a --url that covers the provider's.",
	"internal_error":              "Check that the chat function may read the vault. " + seeLog("chat"),
}

// route asks a model one question, notes how the answer arrives, and then has it call a tool.
func (e *examination) route(ctx context.Context) (string, error) {
	if e.model == "" {
		names, err := e.client.Models(ctx)
		if err != nil {
			return "", fault{err, seeLog("chat")}
		}
		if len(names) == 0 {
			return "", e.noModel(ctx)
		}
		e.model = names[0]
	}
	var warnings []gateway.Warning
	body, err := e.ask(ctx)
	if err == nil {
		err = gateway.ReadChunks(body, func(c gateway.Chunk) { warnings = append(warnings, c.Warnings...) })
	}
	if err := cmp.Or(fellBack(warnings), err); err != nil {
		return "", fault{fmt.Errorf("asking %s: %w", e.model, err), cmp.Or(modelRemedies[codeOf(err)], checkRoute)}
	}
	if err := e.callTool(ctx); err != nil {
		return "", err
	}
	return e.model + " answered, called a tool, and took its result.", nil
}

// codeOf returns the code of the gateway's refusal, or "" for another error.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// noModel says why none is listed.
func (e *examination) noModel(ctx context.Context) error {
	routes, err := e.client.ModelRoutes(ctx)
	if err != nil {
		return fault{err, seeLog("admin")}
	}
	if len(routes) == 0 {
		return fault{errors.New("there is no model route"), "Add one with `toolgate models add`."}
	}
	return fault{fmt.Errorf("the route %q does not say which model to ask", routes[0].Name), "Name one of the provider's models: toolgate doctor --model NAME"}
}

// ask reads with a large buffer and does nothing else meanwhile, so that the pauses it sees are not its own.
func (e *examination) ask(ctx context.Context) (*bytes.Buffer, error) {
	began := time.Now()
	stream, err := gateway.Ask(ctx, e.client, gateway.ChatRequest{Model: e.model, Messages: []gateway.Message{{Role: "user", Content: question}}})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	body, piece := new(bytes.Buffer), make([]byte, 1<<20)
	for {
		asked := time.Now()
		n, err := stream.Read(piece)
		if n > 0 {
			if e.arrivals == nil || time.Since(asked) >= pause {
				e.arrivals = append(e.arrivals, arrival{at: time.Since(began)})
			}
			body.Write(piece[:n])
			last := &e.arrivals[len(e.arrivals)-1]
			last.bytes, last.whole = last.bytes+n, bytes.HasSuffix(body.Bytes(), []byte("\n\n"))
		}
		if errors.Is(err, io.EOF) {
			return body, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// streaming passes only on proof: small groups of whole events that came before the end, over some time.
// A proxy that holds the reply gives one arrival, and one that fills a buffer gives large ones that cut events.
func (e *examination) streaming(context.Context) (string, error) {
	first, last := e.arrivals[0].at.Round(time.Millisecond), e.arrivals[len(e.arrivals)-1].at.Round(time.Millisecond)
	prompt := 0
	for i, a := range e.arrivals[:len(e.arrivals)-1] {
		if a.whole && a.bytes < bufferBytes && (i == 0 || e.arrivals[i-1].whole) {
			prompt++
		}
	}
	timing := fmt.Sprintf("pieces: %d, the first after %v and the last after %v", len(e.arrivals), first, last)
	if prompt >= minPrompt && last-first >= minSpread {
		return fmt.Sprintf("The answer arrived as it was written (%s).", timing), nil
	}
	if last < minSpread {
		return "", fault{fmt.Errorf("the answer came too quickly to show whether it streams (%s)", timing), "Give a --model that takes time to write, as a real one does."}
	}
	return "", fault{fmt.Errorf("the answer did not arrive event by event (%s)", timing),
		"Turn off response buffering and compression for /v1 and /mcp in any proxy or CDN, and keep ResponseTransferMode: RESPONSE_STREAM in the template. " +
			"`sam local` cannot stream. A model that answers all at once looks the same: try another --model."}
}
