package chat

import (
	"strings"

	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// A Binding is a stored one, with the name of its channel.
type Binding struct {
	Channel string
	store.Binding
}

// Bindings lists those of every channel.
func (d *Desk) Bindings() (all []Binding, err error) {
	for _, b := range d.botsByName() {
		bindings, err := d.Store.Bindings(b.account)
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			all = append(all, Binding{b.name, binding})
		}
	}
	return all, nil
}

// Bind stores a binding, which holds from the next message on. It lets nobody in.
func (d *Desk) Bind(binding Binding) error {
	b, err := d.bot(binding.Channel)
	switch binding.ID = strings.TrimSpace(binding.ID); {
	case err != nil:
		return err
	case binding.ID == "":
		return run.Refuse(run.ErrInvalid, "name the %s by its id; /whoami in a chat shows it", binding.Scope)
	case (binding.Agent == "") == (binding.Flow == ""):
		return run.Refuse(run.ErrInvalid, "bind to either an agent or a flow")
	}
	if err := d.checkTarget(binding.Target); err != nil {
		return err
	}
	return d.Store.Bind(b.account, binding.Binding)
}

// Unbind removes a binding.
func (d *Desk) Unbind(channelName, scope, id string) error {
	b, err := d.bot(channelName)
	if err != nil {
		return err
	}
	if removed, err := d.Store.Unbind(b.account, scope, id); removed || err != nil {
		return err
	}
	return run.Refuse(run.ErrNotFound, "the %s %s has no binding on %s; `errand bind` lists them", scope, id, channelName)
}
