package admin

import (
	"fmt"
	"strings"
	"testing"
)

func TestRouteHeadersThatProvidersWant(t *testing.T) {
	err := checkRouteHeaders(map[string]string{
		"anthropic-workspace-id": "wrkspc_01JwQvzr7rXLA5AGx3HKfFUJ",
		"anthropic-beta":         "context-1m-2025-08-07,token-efficient-tools-2025-02-19",
		"OpenAI-Organization":    "org-Zk3vQ8mWx2LpT7nRb5YcHd9J", //nolint:misspell // OpenAI's word.
		"OpenAI-Project":         "proj_Qm4Xv8Lr2TzK9bWn6YdPc3Hs",
		"HTTP-Referer":           "https://app.example.com", "X-Title": "Basic support", "extra-parameters": "pass-through",
		"x-goog-user-project": "acme-prod-401217", "X-Amzn-Bedrock-Trace": "ENABLED",
		"x-ms-client-request-id": "0f8fad5b-d9cb-469f-a165-70867728950e", "User-Agent": "acme/1.2",
	})
	if err != nil {
		t.Error(err)
	}
}

func TestRouteHeadersThatAreRefused(t *testing.T) {
	const key = "sk-proj-Qm4Xv8Lr2TzK9bWn6YdPc3HsZk3vQ8mWx2LpT7nR"
	many := map[string]string{}
	for i := range maxRouteHeaders + 1 {
		many[fmt.Sprint("X-", i)] = "a"
	}
	for says, cases := range map[string][]map[string]string{
		"vault_secret": {
			{"Authorization": "a"}, {"api-key": "a"}, {"X-API-Key": ""}, {"Cookie": "a=b"}, {"X-Amz-Security-Token": "a"},
			{"Ocp-Apim-Subscription-Key": "a"}, {"Helicone-Auth": "Bearer " + key}, {"X-Title": key},
		},
		"transport":    {{"Host": "a"}, {"content-type": "a"}, {"Transfer-Encoding": "a"}},
		"itself":       {{"Anthropic-Version": "a"}, {"X-Amz-Date": "a"}},
		"valid header": {{"X Title": "a"}, {"": "a"}},
		"line break":   {{"X-Title": "a\r\nHost: b"}},
		"twice":        {{"X-Title": "a", "x-title": "b"}},
		"1000":         {{"X-Title": strings.Repeat("a", 1001)}},
		"limit of 20":  {many},
	} {
		for _, headers := range cases {
			err := checkRouteHeaders(headers)
			if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), key) {
				t.Errorf("%.100q: got %v, want an error that says %q", headers, err, says)
			}
		}
	}
}
