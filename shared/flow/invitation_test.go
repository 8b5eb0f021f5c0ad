package flow

import "testing"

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
