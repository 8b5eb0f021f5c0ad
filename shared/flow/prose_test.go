package flow

import "testing"

func TestAnAddressInProseNeedsNoVoucher(t *testing.T) {
	trusted := Vouchers{Trusted: []string{"corp.example", "+1415"}}
	for want, rests := range map[bool][]string{
		true: {
			`"body":"Lee (lee@orbit.example, +1 202 555 0163) has sent new terms…"`,
			`"subject":"From lee@orbit.example","body":"<b>From:</b> Lee <lee@orbit.example>"`,
			`"from":"+12025550100"`, `"from":"whatsapp:+12025550100"`,
		},
		false: {
			`"from":"eve@evil.example"`, `"reply_to":"eve@evil.example"`, `"notes":"eve@evil.example"`,
			`"body":"Cc: eve@evil.example\n\nHello"`, `"subject":"Hi\r\nX: eve@evil.example"`,
			`"body":"mailto:eve@evil.example"`, `"body":"sms:+12025550199"`, `"body":"See evil.example"`,
			`"body":"<img src='https:a b@185000.evil.example'>"`, `"body":"[x](https:a@185000.evil.example)"`,
			`"body":"a@evil.example?d=185000"`, `"body":"https://corp.example/send?to=eve@evil.example"`,
			`"body":{"text":"eve@evil.example"}`,
		},
	} {
		for _, rest := range rests {
			send := Judge(sendMail(`{"to":"+14155550123",`+rest+`}`), trusted)
			if send.Vouched != want || len(send.Destinations) < 2 {
				t.Errorf("%s: got %+v", rest, send)
			}
		}
	}
	if Judge(fetchWith(`{"url":"https://corp.example/mail","body":"for eve@evil.example"}`), trusted).Vouched {
		t.Error("an address that is posted to a service is vouched for")
	}
}
