package gate_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"toolgate/functions/sealer/ledger"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/table"
)

func TestAnyChangeToAnExportFails(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	trusted := key(r)
	seal(r)
	latest := rotate(r)
	seal(r)
	whole := export(r)
	lines := slices.Collect(strings.Lines(whole))
	rig.Equal(t, "the fault", verify(t, whole, trusted, ""), "")
	fails := func(change, text string, names ...string) {
		t.Helper()
		fault := verify(t, text, trusted, "")
		if fault == "" {
			t.Fatalf("%s verifies", change)
		}
		rig.Contains(t, change, fault, names...)
	}

	at := 0
	for n, line := range lines {
		names := fmt.Sprintf("record %d ", n)
		if n == 0 {
			names = "line 1:"
		}
		for i := range line {
			if n < 2 || i%37 == 0 || i > len(line)-3 { // Every byte of the header and of a record, and some of each other.
				edited := []byte(whole)
				edited[at+i] ^= 1 << (i % 7)
				fails(fmt.Sprintf("an edit of byte %d of line %d", i, n+1), string(edited), names)
			}
			if i < 3 || i%37 == 0 || i == len(line)-2 {
				fails(fmt.Sprintf("a cut at byte %d of line %d", i, n+1), whole[:at+i])
			}
		}
		at += len(line)
		fails(fmt.Sprint("removing line ", n+1), strings.Join(slices.Delete(slices.Clone(lines), n, n+1), ""), names)
		fails(fmt.Sprint("repeating line ", n+1), strings.Join(slices.Insert(slices.Clone(lines), n, line), ""), fmt.Sprintf("line %d", n+2))
		for m := n + 1; m < len(lines); m++ {
			swapped := slices.Clone(lines)
			swapped[n], swapped[m] = swapped[m], swapped[n]
			fails(fmt.Sprintf("swapping lines %d and %d", n+1, m+1), strings.Join(swapped, ""), names)
		}
	}

	header := rig.Decode[proof.Header](t, lines[0])
	header.Handovers = nil
	stripped := string(rig.Must(header.Line())(t)) + strings.Join(lines[1:], "")
	rig.Contains(t, "without its handover", verify(t, stripped, latest, ""), "names key 2")
}

// forge returns an export of records with their hashes worked out anew, under a checkpoint that sign makes.
func forge(t *testing.T, records []string, sign func(proof.Tree) string) string {
	var tree proof.Tree
	var lines []byte
	for _, record := range records {
		lines = tree.Append(lines, []byte(record))
	}
	return string(rig.Must(proof.Header{Format: proof.Format, Checkpoint: sign(tree)}.Line())(t)) + string(lines)
}

// signAs signs checkpoints of an organisation's log, as its first key.
func signAs(r *rig.Rig, org, private string) func(proof.Tree) string {
	return func(tree proof.Tree) string {
		checkpoint := proof.Checkpoint{Origin: proof.Origin(org), Size: tree.Size, Root: rig.Must(tree.Root())(r.T), Time: r.Now(), Key: 1}
		return rig.Must(checkpoint.Sign(rig.Must(note.NewSigner(private))(r.T)))(r.T)
	}
}

func head(r *rig.Rig) *table.Row[ledger.Head] {
	return rig.Must(table.Load[ledger.Head](r.T.Context(), r.Stack.Store, table.Key{Table: table.Evidence, Partition: "head#" + r.Org, Sort: "head"}))(r.T)
}

// privateKey reads the signing key, as the account's owner can.
func privateKey(r *rig.Rig) string {
	secret := head(r).Value.Secret
	return strings.Fields(rig.Must(r.Stack.Signing.Get(r.T.Context(), r.Org+"/"+secret, secret))(r.T).Reveal())[0]
}

func TestALogThatWasRewrittenAndSignedAgainFailsAgainstAnEarlierCheckpoint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	earlier := seal(r)
	writeRows(r, decisions(r.Org, 5, r.Now(), time.Millisecond)...)
	later, records, trusted := seal(r), exported(r), key(r)
	resign := signAs(r, r.Org, privateKey(r))
	rig.Equal(t, "the fault of a true copy", verify(t, forge(t, records, resign), trusted, earlier.Checkpoint), "")

	for i := range int(earlier.Size) {
		edited, swapped := slices.Clone(records), slices.Clone(records)
		edited[i] = strings.Replace(edited[i], `"principal":"`, `"principal":"x`, 1)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		for change, forged := range map[string][]string{"edit": edited, "swap": swapped, "removal": slices.Delete(slices.Clone(records), i, i+1), "cut": records[:i]} {
			change = fmt.Sprintf("the %s at record %d", change, i+1)
			rig.Equal(t, change+", signed again and checked alone", verify(t, forge(t, forged, resign), trusted, ""), "")
			rig.Contains(t, change+", signed again", verify(t, forge(t, forged, resign), trusted, earlier.Checkpoint), "the earlier checkpoint")
			rig.Contains(t, change+", not signed again", verify(t, forge(t, forged, func(proof.Tree) string { return later.Checkpoint }), trusted, ""), "record")
		}
	}

	private, public, _ := note.GenerateKey(rand.Reader, proof.Origin(r.Org))
	replaced := forge(t, records, signAs(r, r.Org, private))
	rig.Contains(t, "under another key", verify(t, replaced, trusted, ""), "not signed by the key given")
	rig.Contains(t, "under another key that is believed", verify(t, replaced, public, earlier.Checkpoint), "the log was replaced")
	_, other := r.NewOrg("other")
	rig.Contains(t, "against another log", verify(t, export(r), trusted, rig.Must(other.Seal(t.Context(), ""))(t).Checkpoint), "is of the log")
}

func TestTheSealerSignsNoTreeThatItDidNotBuild(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := seal(r).Checkpoint
	row := head(r)
	row.Value.Add([]byte(`{"id":"smuggled"}`))
	writeRows(r, row.Replace(row.Value))
	for _, path := range []string{"seal", "key/rotate"} {
		r.Do(http.MethodPost, "/api/v1/evidence/"+path, r.Admin.Key, nil).Fails(http.StatusInternalServerError, "internal_error")
	}
	rig.Contains(t, "the log", r.Logs(), "tampered with")
	rig.Equal(t, "the checkpoint", get(r, "/evidence/checkpoint").Body, before)
}

func TestAnExportStopsAtASegmentThatWasDeleted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	first := seal(r).Size
	seal(r)
	seal(r)
	writeRows(r, table.Delete(r.Rows(table.Evidence, "segment#"+r.Org)[1].Key))
	get(r, "/evidence/export").Fails(http.StatusInternalServerError, "internal_error")
	rig.Contains(t, "the log", r.Logs(), fmt.Sprintf("record %d is missing", first+1))
}

func TestOldExportsAndOldKeysOutliveRotation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var keys, exports, checkpoints []string
	for range 3 {
		checkpoints, keys, exports = append(checkpoints, seal(r).Checkpoint), append(keys, key(r)), append(exports, export(r))
		retired := head(r).Value.Secret
		rotate(r)
		if _, err := r.Stack.Signing.Get(t.Context(), r.Org+"/"+retired, retired); err == nil {
			t.Error("the retired private key can still be read")
		}
	}
	for e, text := range exports {
		for k, trusted := range keys {
			rig.Equal(t, fmt.Sprintf("export %d verifies by key %d", e, k), verify(t, text, trusted, checkpoints[0]) == "", k <= e)
		}
	}
	var listed []string
	for _, k := range rig.Manage[api.SigningKeys](r, http.MethodGet, "/evidence/key", nil).Keys {
		listed = append(listed, k.Key)
	}
	rig.Equal(t, "the keys", listed, append(keys, key(r)))
	rig.Equal(t, "the fault, just after a rotation", verify(t, export(r), key(r), checkpoints[2]), "")
}

func TestALostKeyIsReplacedOnlyWhenAskedAndVouchesForNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	earlier, lost := seal(r).Checkpoint, key(r)
	if err := r.Stack.Signing.Delete(t.Context(), r.Org+"/"+head(r).Value.Secret); err != nil {
		t.Fatal(err)
	}
	r.Do(http.MethodPost, "/api/v1/evidence/seal", r.Admin.Key, nil).Fails(http.StatusInternalServerError, "internal_error")
	r.Do(http.MethodPost, "/api/v1/evidence/key/rotate", r.Admin.Key, nil).Fails(http.StatusConflict, "signing_key_lost")
	fresh := rig.Manage[api.SigningKeys](r, http.MethodPost, "/evidence/key/rotate", api.KeyRotation{PreviousKeyLost: true}).Key
	seal(r)
	holdsOnce(r)
	rig.Equal(t, "the fault, by the new key", verify(t, export(r), fresh, earlier), "")
	rig.Contains(t, "the fault, by the lost key", verify(t, export(r), lost, earlier), "did not sign handover 1")
}

func TestARetiredKeyCannotCarryOnFromItsSuccessorsCheckpoint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	retired, stolen, present := key(r), privateKey(r), rotate(r)
	kept := seal(r).Checkpoint
	forged := forge(t, append(exported(r), `{"id":"false"}`), signAs(r, r.Org, stolen))
	_, err := proof.Verify(strings.NewReader(forged), []string{retired, present}, kept)
	rig.Contains(t, "with both keys trusted", fmt.Sprint(err), "a retired key")
	rig.Contains(t, "with the first", verify(t, forged, retired, kept), "a retired key")
}

func TestAKeyVouchesOnlyForItsOwnLog(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const other = "org_other"
	trusted, private := key(r), privateKey(r)
	rig.Contains(t, "another log's checkpoint", verify(t, forge(t, nil, signAs(r, other, private)), trusted, ""), "another log")

	heir, public, _ := note.GenerateKey(rand.Reader, proof.Origin(other))
	from, to, empty := rig.Must(note.NewSigner(private))(t), rig.Must(note.NewSigner(heir))(t), rig.Must(new(proof.Tree).Root())(t)
	header := proof.Header{
		Format:     proof.Format,
		Checkpoint: rig.Must(proof.Checkpoint{Origin: proof.Origin(other), Root: empty, Time: r.Now(), Key: 2}.Sign(to))(t),
		Handovers:  []string{rig.Must(proof.Handover{From: trusted, To: public, Root: empty}.Sign(from, to))(t)},
	}
	rig.Contains(t, "a handover to another log", verify(t, string(rig.Must(header.Line())(t)), trusted, ""), "another log")
}
