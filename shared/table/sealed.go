package table

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
)

// ErrWrongSecret means that a record was sealed with another secret, or has been changed.
var ErrWrongSecret = errors.New("table: the record was not sealed with this secret")

// Sealed is an encrypted record. Its key is a random secret that the request which will need the record
// brings along, so whoever can only read the table cannot read the record.
type Sealed[T any] struct {
	Ciphertext []byte `json:"ciphertext"`
}

// Seal encrypts a record. The secret must hold at least 128 random bits, and must not be stored beside the record.
func Seal[T any](secret string, record T) (Sealed[T], error) {
	plaintext, err := Encode(record)
	return Sealed[T]{cipherOf(secret).Seal(nil, nil, plaintext, nil)}, err
}

// Open returns the record.
func (s Sealed[T]) Open(secret string) (record T, err error) {
	plaintext, err := cipherOf(secret).Open(nil, nil, s.Ciphertext, nil)
	if err != nil {
		return record, ErrWrongSecret
	}
	return Decode[T](plaintext)
}

func cipherOf(secret string) cipher.AEAD {
	key := sha256.Sum256([]byte("toolgate sealed record " + secret))
	// Each of these fails only for a key of the wrong size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
