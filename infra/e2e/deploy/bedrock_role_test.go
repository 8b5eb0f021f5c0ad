package deploy_test

import "testing"

func TestTheRoleCoversEachKindOfBedrockModelWithinTheOperatorsChoice(t *testing.T) {
	t.Parallel()
	all, narrowed := readTemplate(t), readTemplate(t, "BedrockModels", "anthropic.*")
	for kind, whenNarrowed := range map[string]string{
		"application-inference-profile": "Chat", "default-prompt-router": "Chat", "prompt-router": "Chat",
		"provisioned-model": "", "imported-model": "", "custom-model": "", "custom-model-deployment": "",
	} {
		for _, action := range []string{"bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"} {
			own := attempt{action: action, resource: "arn:aws:bedrock:us-west-2:" + account + ":" + kind + "/a1b2c3"}
			all.expect(t, own, "Chat")
			narrowed.expect(t, own, whenNarrowed)
			all.expect(t, attempt{action: action, resource: "arn:aws:bedrock:us-west-2:999988887777:" + kind + "/a1b2c3"}, "")
		}
	}
}
