package bedrock

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"toolgate/functions/chat/provider"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
)

var (
	// role is read at the first request that needs it. The SDK renews its credentials.
	role   = sync.OnceValues(func() (aws.Config, error) { return config.LoadDefaultConfig(context.Background()) })
	signer = v4.NewSigner()
)

// sign signs a request as the function's role, and returns the secrets that it then holds.
func (m Model) sign(req *http.Request, body []byte) ([]redact.Secret, error) {
	if err := registry.CheckRoleHost(m.Egress, m.Endpoint); err != nil { // An exemption may have ended since the route was made.
		return nil, provider.Unauthorised("This model's route cannot be used. %v", err)
	}
	var credentials aws.Credentials
	settings, err := role()
	if err == nil {
		credentials, err = settings.Credentials.Retrieve(req.Context())
	}
	if err != nil {
		refusal := provider.Unauthorised("The gateway has no AWS credentials for Bedrock. Give it a role, or give the route a vault_secret that holds a Bedrock API key.")
		refusal.Cause = err
		return nil, refusal
	}
	for name, value := range m.Headers { // AWS refuses an x-amz- header that is not signed.
		req.Header.Set(name, value)
	}
	sum := sha256.Sum256(body)
	err = signer.SignHTTP(req.Context(), credentials, req, hex.EncodeToString(sum[:]), "bedrock", registry.BedrockRegion(m.Endpoint), time.Now())
	return []redact.Secret{redact.NewSecret(credentials.SessionToken), redact.NewSecret(req.Header.Get("Authorization"))}, err
}
