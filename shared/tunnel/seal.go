package tunnel

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const keyBytes = 32

var (
	kem = hpke.DHKEM(ecdh.X25519())

	errUnreadable = errors.New("tunnel: a sealed message cannot be opened")
)

// A PrivateKey is a connector's. It is never stored.
type PrivateKey struct{ key hpke.PrivateKey }

// NewPrivateKey returns a random key.
func NewPrivateKey() (PrivateKey, error) {
	key, err := kem.GenerateKey()
	return PrivateKey{key}, err
}

// Public returns the key that doors seal to.
func (p PrivateKey) Public() []byte { return p.key.PublicKey().Bytes() }

// CheckPublicKey says why bytes are not what Public returns, if they are not.
func CheckPublicKey(public []byte) error {
	_, err := kem.NewPublicKey(public)
	return err
}

// Open returns an offer's request, and the Key with which to seal its reply.
func (p PrivateKey) Open(offer Offer) (Request, Key, error) {
	secret, err := hpke.Open(p.key, hpke.HKDFSHA256(), hpke.AES256GCM(), keyContext(offer.ID), offer.Key)
	if err != nil || len(secret) != keyBytes {
		return Request{}, Key{}, errUnreadable
	}
	key := Key{[keyBytes]byte(secret)}
	var request Request
	request.Body, err = key.open("request", offer.Request, &request)
	return request, key, err
}

// keyContext binds a sealed key to its exchange, so that an old request cannot be offered again under a new id.
func keyContext(exchange string) []byte { return []byte("toolgate tunnel " + exchange) }

// A Key seals the request and the reply of one exchange. Only its door and its connectors ever have it.
type Key struct{ secret [keyBytes]byte }

func newKey() Key {
	var k Key
	_, _ = rand.Read(k.secret[:]) // It never fails.
	return k
}

// sealTo returns the key as only one connector can read it.
func (k Key) sealTo(c Connector, exchange string) ([]byte, error) {
	public, err := kem.NewPublicKey(c.PublicKey)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(public, hpke.HKDFSHA256(), hpke.AES256GCM(), keyContext(exchange), k.secret[:])
}

func (k Key) sealRequest(r Request) ([]byte, error) { return k.seal("request", r, r.Body) }

// SealPart seals a part under its number, so that parts cannot be left out or change places.
func (k Key) SealPart(number int, p Part) ([]byte, error) {
	return k.seal(strconv.Itoa(number), p, p.Body)
}

func (k Key) openPart(number int, sealed []byte) (part Part, err error) {
	part.Body, err = k.open(strconv.Itoa(number), sealed, &part)
	return part, err
}

// seal encrypts a line of JSON and then a body, which JSON would make a third larger.
func (k Key) seal(label string, head any, body []byte) ([]byte, error) {
	line, err := json.Marshal(head, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return k.cipher().Seal(nil, nil, append(append(line, '\n'), body...), []byte(label)), nil
}

func (k Key) open(label string, sealed []byte, head any) (body []byte, err error) {
	plain, err := k.cipher().Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, errUnreadable
	}
	line, body, _ := bytes.Cut(plain, []byte("\n"))
	if json.Unmarshal(line, head) != nil {
		return nil, errUnreadable
	}
	return body, nil
}

func (k Key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k.secret[:])         // It fails only for a key of another size.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // It fails only for a cipher other than AES.
	return aead
}
