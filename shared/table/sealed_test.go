package table

import (
	"bytes"
	"errors"
	"testing"
)

func TestASealedRecordOpensOnlyWithItsSecret(t *testing.T) {
	sealed, err := Seal("one secret", "a person's answer")
	if err != nil || bytes.Contains(sealed.Ciphertext, []byte("answer")) {
		t.Fatalf("got %q, %v", sealed.Ciphertext, err)
	}
	if got, err := sealed.Open("one secret"); got != "a person's answer" || err != nil {
		t.Errorf("its own secret gets %q, %v", got, err)
	}
	if _, err := sealed.Open("another secret"); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("another secret gets %v", err)
	}
	sealed.Ciphertext[20] ^= 1
	if _, err := sealed.Open("one secret"); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("a changed record gets %v", err)
	}
}
