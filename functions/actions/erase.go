package actions

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

// erase deletes a conversation's turns. Its actions stay, and so does its exposure: erasing must lift no rule.
func erase(
	ctx context.Context, store *table.Store, by *auth.Caller, in *api.ConversationRemoval,
) (api.ErasedConversation, error) {
	id, err := erasableID(ctx, store, by, in)
	if err != nil {
		return api.ErasedConversation{}, err
	}
	record := evidence.New(by.ActingFor(in.User).Actor(ctx), store.Now(), evidence.ConversationErased, id, in.Reason)
	record.ConversationID = id
	turns, err := conversation.Erase(ctx, store, by.Org.ID, id, record.Op())
	return api.ErasedConversation{ID: id, Turns: turns}, err
}

// erasableID returns the id of the conversation that a request means: the one with that id, or else the caller's own
// with that name. One that the caller may not erase is a 404, like one that does not exist.
func erasableID(ctx context.Context, store *table.Store, by *auth.Caller, in *api.ConversationRemoval) (string, error) {
	ownName := conversation.Named(by.Credential.Owner(in.User), in.ID)
	for _, id := range []string{in.ID, ownName.ID} {
		owner, found, err := ownerOf(ctx, store, by.Org, id)
		if err != nil {
			return "", err
		}
		mayErase := owner.Principal == by.Principal.ID || by.Has(api.InventoryControl)
		if found && mayErase && rest.Is(in.User, owner.EndUser) {
			return id, nil
		}
	}
	return "", api.NotFound("conversation", in.ID)
}

// ownerOf returns whose conversation has an id. One that has no turns, or no longer, is known by its actions.
func ownerOf(
	ctx context.Context, store *table.Store, org auth.Organisation, id string,
) (owner auth.Owner, found bool, err error) {
	owner, found, err = conversation.OwnerOf(ctx, store, org.ID, id)
	if err != nil || found {
		return owner, found, err
	}
	return history.OwnerOf(ctx, store, org, id)
}
