package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/ids"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// maxKeys keeps an export's header, which has every handover, within one line.
const maxKeys = 1000

// A storedKey is a public key, and the note by which it took over.
type storedKey struct {
	api.SigningKey
	Handover string `json:"handover,omitzero"`
}

// A signer is a key pair. Both halves come from the secret, which nobody who can only write to the tables can choose.
type signer struct {
	secret  string
	private note.Signer
	public  string
}

func newSigner(secret string, value redact.Secret) (*signer, error) {
	private, public, _ := strings.Cut(value.Reveal(), " ")
	key, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New("the signing key is damaged")
	}
	return &signer{secret, key, public}, nil
}

func (l *Log) location(secret string) string { return l.actor.Org + "/" + secret }

// keeper returns the Keeper of the log's private keys, of which only the head's is in use.
func (l *Log) keeper() vault.Keeper {
	inUse := func(ctx context.Context, location string) (bool, error) {
		row, err := table.Load[Head](ctx, l.store, l.key("head", "head"))
		if err != nil {
			return false, err
		}
		return l.location(row.Value.Secret) == location, nil
	}
	return vault.Keeper{Store: l.store, Backend: l.secrets, Table: table.Evidence, Org: l.actor.Org, InUse: inUse}
}

// SweepKeys deletes the private keys that a failure or a crash left behind: those that were retired, and those that
// never came into use.
func (l *Log) SweepKeys(ctx context.Context) error { return l.keeper().Sweep(ctx) }

// signerOf returns the key of a head, once it has seen that the key signed that
// head. So a tree that was put there behind the sealer's back is never signed.
func (l *Log) signerOf(ctx context.Context, row *table.Row[Head]) (*signer, error) {
	head := row.Value
	if l.signer == nil || l.signer.secret != head.Secret {
		value, err := l.secrets.Get(ctx, l.location(head.Secret), head.Secret)
		if err != nil {
			if now, unread := table.Load[Head](ctx, l.store, row.Key); unread == nil && now.Value.Secret != head.Secret {
				return nil, table.ErrConflict // A rotation has deleted it.
			}
			return nil, fmt.Errorf("reading the signing key: %w", err)
		}
		if l.signer, err = newSigner(head.Secret, value); err != nil {
			return nil, err
		}
	}
	return l.signer, head.check(l.signer.public)
}

func (h Head) check(key string) error {
	signed, unread := proof.ParseCheckpoint(h.Checkpoint)
	root, err := h.Root()
	if unread != nil || err != nil || signed.Size != h.Size || signed.Root != root || signed.Key != h.Key || !proof.SignedBy(h.Checkpoint, key) {
		return errors.New("the log's head is not the one that was signed: the evidence table has been tampered with")
	}
	return nil
}

// sign gives a head its checkpoint.
func (l *Log) sign(h *Head, key *signer) error {
	root, err := h.Root()
	if err == nil {
		h.Checkpoint, err = proof.Checkpoint{Origin: proof.Origin(l.actor.Org), Size: h.Size, Root: root, Time: l.store.Now(), Key: h.Key}.Sign(key.private)
	}
	return err
}

// install makes a new key and puts it in charge, with a record of that. Unless it is the first, old is the key before.
func (l *Log) install(ctx context.Context, row *table.Row[Head], old *signer, kind evidence.Kind, reason string) error {
	private, public, err := note.GenerateKey(rand.Reader, proof.Origin(l.actor.Org))
	if err != nil {
		return err
	}
	head, value := row.Value, redact.NewSecret(private+" "+public)
	head.Key, head.Secret = head.Key+1, ids.Random()+ids.Random() // It is also the version, which Secrets Manager wants this long.
	key, err := newSigner(head.Secret, value)
	if err != nil {
		return err
	}
	stored := storedKey{SigningKey: api.SigningKey{Key: public, FromSize: head.Size, CreatedAt: l.store.Now()}}
	if old != nil {
		if stored.Handover, err = handOver(head, old, key); err != nil {
			return err
		}
	}
	if err := l.sign(&head, key); err != nil {
		return err
	}
	keeper := l.keeper()
	staged, err := keeper.Stage(ctx, l.location(head.Secret), head.Secret, value)
	if err != nil {
		return fmt.Errorf("storing the signing key: %w", err)
	}
	put := row.Replace(head)
	ops := []table.Op{table.Put(l.key("head", "key#"+number(head.Key)), stored).IfAbsent(), put, staged.Adopt()}
	if old != nil {
		ops = append(ops, keeper.Retire(l.location(old.secret)))
	}
	ops = append(ops, evidence.Change(l.actor, stored.CreatedAt, kind, public, reason, stored.SigningKey))
	err = l.commit(ctx, func() error { return keeper.Discard(ctx, staged) }, ops...)
	if err == nil {
		row.Value, row.Version, l.signer = head, put.Version, key
	}
	return err
}

func handOver(head Head, from, to *signer) (string, error) {
	root, err := head.Root()
	if err != nil {
		return "", err
	}
	handover := proof.Handover{From: from.public, To: to.public, Size: head.Size, Root: root}
	if from.private == nil {
		return handover.Sign(to.private)
	}
	return handover.Sign(from.private, to.private)
}

// Rotate hands the log to a new key. It returns a function that deletes the old private key.
// If that fails or is never called, SweepKeys deletes the key.
func (l *Log) Rotate(ctx context.Context, request api.KeyRotation) (destroy func() error, err error) {
	err = table.Retry(ctx, func() error {
		row, err := l.head(ctx)
		if err != nil {
			return err
		}
		if row.Value.Key >= maxKeys {
			return api.Conflict("too_many_keys", "The log has had %d keys, which is the limit.", maxKeys)
		}
		old, err := l.signerOf(ctx, row)
		if errors.Is(err, vault.ErrNoValue) {
			old, err = l.lostSigner(ctx, row.Value, request.PreviousKeyLost)
		}
		if err != nil {
			return err
		}
		destroy = func() error { return l.secrets.Delete(context.WithoutCancel(ctx), l.location(old.secret)) } // Also if the caller has hung up.
		return l.install(ctx, row, old, evidence.SigningKeyRotated, request.Reason.Reason)
	})
	return destroy, err
}

// lostSigner returns the public half of a key whose secret is gone.
func (l *Log) lostSigner(ctx context.Context, head Head, accepted bool) (*signer, error) {
	if !accepted {
		return nil, api.Conflict("signing_key_lost", "The present key cannot be read. Restore its secret, or send previous_key_lost: auditors must then be given the new key.")
	}
	keys, err := l.keys(ctx, head)
	if err != nil {
		return nil, err
	}
	public := keys[len(keys)-1].Key
	return &signer{secret: head.Secret, public: public}, head.check(public)
}

// keys returns the keys that the log had had by the time of a head.
func (l *Log) keys(ctx context.Context, head Head) ([]storedKey, error) {
	q := l.query("head")
	q.Prefix, q.Limit = "key#", head.Key
	keys, _, err := table.List[storedKey](ctx, l.store, q)
	if err == nil && len(keys) < head.Key {
		err = errors.New("a public key is missing from the evidence table")
	}
	return keys, err
}

// Keys returns the log's public keys.
func (l *Log) Keys(ctx context.Context) (shown api.SigningKeys, err error) {
	head, err := l.Head(ctx)
	if err != nil {
		return shown, err
	}
	keys, err := l.keys(ctx, head)
	for _, key := range keys {
		shown.Key, shown.Keys = key.Key, append(shown.Keys, key.SigningKey)
	}
	return shown, err
}
