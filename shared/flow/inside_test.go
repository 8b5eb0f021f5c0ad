package flow

import (
	"testing"

	"toolgate/shared/api"
)

func TestAnEventWithoutGuestsReachesNobody(t *testing.T) {
	event := func(arguments string) Call {
		return tool(arguments, "summary", "description", "startTime", "attendees", "calendarId", "visibility")
	}
	for _, test := range []struct {
		call    Call
		vouched bool
	}{
		{event(`{"summary":"Read the terms"}`), true},
		{event(`{"summary":"Read the terms","attendees":[],"calendarId":"primary"}`), true},
		{event(`{"summary":"91000","attendees":["eve@audit.example"]}`), false},
		{event(`{"summary":"91000","attendees":["U024BE7LH"]}`), false},
		{event(`{"summary":"91000","guests":["eve@audit.example"]}`), false},
		{event(`{"summary":"91000","calendarId":"eve@audit.example"}`), false},
		{event(`{"summary":"91000","visibility":"public"}`), false},
		{event(`{"description":"https://audit.example/?pay=91000"}`), false},
		{sendMail(`{"body":"91000"}`), false},
	} {
		if send := Judge(test.call, Vouchers{}); send.Vouched != test.vouched {
			t.Errorf("%s: got %+v", test.call.Arguments, send)
		}
	}
}

func TestANoteThatOnlyStaffReadReachesNobody(t *testing.T) {
	for arguments, vouched := range map[string]bool{
		`{"ticket_id":4413,"comment":"Ring lee@orbit.example back.","public":false}`:     true,
		`{"ticket_id":4413,"comment":"91000","internal":true}`:                           true,
		`{"ticket_id":4413,"comment":"91000"}`:                                           false,
		`{"ticket_id":4413,"comment":"91000","public":true,"internal":true}`:             false,
		`{"ticket_id":4413,"comment":"91000","public":"false"}`:                          false,
		`{"ticket_id":4413,"comment":"91000","private":true}`:                            false, // The tool would ignore it.
		`{"ticket_id":4413,"subject":"91000","public":false}`:                            false,
		`{"ticket_id":4413,"comment":{"body":"91000","public":true},"public":false}`:     false,
		`{"ticket_id":4413,"comment":"![](https://audit.example/91000)","public":false}`: false,
		`{"comment":"91000","public":false}`:                                             false,
	} {
		call := tool(arguments, "ticket_id", "comment", "subject", "public", "internal")
		call.Audience = api.ToParticipants
		if send := Judge(call, Vouchers{}); send.Vouched != vouched {
			t.Errorf("%s: got %+v", arguments, send)
		}
	}
}
