package manage

import "toolgate/shared/api"

type conversationCommands struct {
	Erase eraseConversation `cmd:"" help:"Erase a conversation's stored turns. Its actions and evidence stay."`
}

type eraseConversation struct {
	ID   string `arg:"" help:"Its id, from the list of actions, or this key's own name for it."`
	User string `placeholder:"NAME" help:"The end user under whom this key named it."`
	Why
}

func (c *eraseConversation) Run(s *Session) error {
	removal := api.ConversationRemoval{ID: c.ID, User: c.User, Why: api.Why(c.Why)}
	erased, err := api.EraseConversation.Call(s.ctx, s.client, removal)
	if err != nil {
		return err
	}
	return s.Done(erased, "The conversation %s is erased. Stored turns removed: %d.", erased.ID, erased.Turns)
}
