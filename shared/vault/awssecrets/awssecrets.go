// Package awssecrets is the vault's backend on AWS Secrets Manager.
package awssecrets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/smithy-go"

	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Backend keeps values under "<stack>/".
type Backend struct {
	client *secretsmanager.Client
	stack  string
}

// New returns the backend for a stack.
func New(config aws.Config, stack string) *Backend {
	return &Backend{client: secretsmanager.NewFromConfig(config), stack: stack}
}

func (b *Backend) name(location string) *string { return aws.String(b.stack + "/" + location) }

// Put implements vault.Backend.
func (b *Backend) Put(ctx context.Context, location, version string, value redact.Secret) error {
	name, text := b.name(location), aws.String(value.Reveal())
	_, err := b.client.PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{SecretId: name, ClientRequestToken: &version, SecretString: text})
	if notFound(err) {
		_, err = b.client.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: name, ClientRequestToken: &version, SecretString: text})
	}
	return err
}

// Get implements vault.Backend. A version that a binding names was written, so
// one that is not found is given a moment to appear.
func (b *Backend) Get(ctx context.Context, location, version string) (redact.Secret, error) {
	in := &secretsmanager.GetSecretValueInput{SecretId: b.name(location), VersionId: &version}
	for attempt := 4; ; attempt++ {
		out, err := b.client.GetSecretValue(ctx, in)
		if err == nil {
			return redact.NewSecret(aws.ToString(out.SecretString)), nil
		}
		if !notFound(err) || attempt == 10 || table.Backoff(ctx, attempt) != nil {
			return redact.Secret{}, translate(err, gone)
		}
	}
}

// Delete implements vault.Backend.
func (b *Backend) Delete(ctx context.Context, location string) error {
	_, err := b.client.DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: b.name(location), RecoveryWindowInDays: aws.Int64(7)})
	if notFound(err) {
		return nil
	}
	if _, invalid := errors.AsType[*types.InvalidRequestException](err); !invalid {
		return err
	}
	// A secret that is already scheduled for deletion gets this refusal, but so do some that cannot be deleted.
	about, unread := b.client.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: b.name(location)})
	if unread == nil && about.DeletedDate != nil {
		return nil
	}
	return errors.Join(err, unread)
}

// Source implements vault.Backend. It checks the tags on every read, so taking
// one off withdraws the secret.
func (b *Backend) Source(ctx context.Context, arn, org string) (redact.Secret, error) {
	about, err := b.client.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &arn})
	if err != nil {
		return redact.Secret{}, translate(err, notOffered)
	}
	tags := map[string]string{}
	for _, tag := range about.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if tags[vault.OrgTag] != org || tags[vault.StackTag] != b.stack {
		return redact.Secret{}, fmt.Errorf("%w: the source needs the tags %s=%s and %s=%s", vault.ErrNoValue, vault.OrgTag, org, vault.StackTag, b.stack)
	}
	out, err := b.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: about.ARN})
	if err != nil {
		return redact.Secret{}, translate(err, notOffered)
	}
	return redact.NewSecret(aws.ToString(out.SecretString)), nil
}

func notFound(err error) bool {
	_, ok := errors.AsType[*types.ResourceNotFoundException](err)
	return ok
}

var (
	// gone are the codes of a secret that does not exist, or is scheduled for deletion.
	// Being denied one of the stack's own is a fault of a role or a KMS key: the value is intact.
	gone = []string{"ResourceNotFoundException", "InvalidRequestException"}
	// notOffered adds those of an ARN that is malformed, or whose secret lacks the tags that the role asks for.
	notOffered = slices.Concat(gone, []string{"InvalidParameterException", "ValidationException", "AccessDeniedException"})
)

// translate tells a secret that cannot be had, by one of the codes, from a service that is failing.
func translate(err error, codes []string) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(codes, refusal.ErrorCode()) {
		return fmt.Errorf("%w: %w", vault.ErrNoValue, err)
	}
	return err
}
