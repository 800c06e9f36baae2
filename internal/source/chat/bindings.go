package chat

import (
	"strings"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
)

// A Binding is a stored binding together with the name of its channel.
type Binding struct {
	Channel string
	domain.Binding
}

// Bindings lists the bindings of all channels.
func (s *Service) Bindings() (all []Binding, err error) {
	for _, b := range s.botsByName() {
		bindings, err := s.deps.Senders.Bindings(b.account)
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			all = append(all, Binding{b.name, binding})
		}
	}
	return all, nil
}

// Bind stores a binding, which applies from the next message. A binding does not give anyone access.
func (s *Service) Bind(binding Binding) error {
	b, err := s.bot(binding.Channel)
	binding.ID = strings.TrimSpace(binding.ID)
	switch {
	case err != nil:
		return err
	case binding.ID == "":
		return errs.Refuse(errs.ErrInvalid, "name the %s by its id; /whoami in a chat shows it", binding.Scope)
	case (binding.Agent == "") == (binding.Flow == ""):
		return errs.Refuse(errs.ErrInvalid, "bind to either an agent or a flow")
	}
	if err := s.checkTarget(binding.Target); err != nil {
		return err
	}
	return s.deps.Senders.Bind(b.account, binding.Binding)
}

// Unbind removes a binding.
func (s *Service) Unbind(channelName, scope, id string) error {
	b, err := s.bot(channelName)
	if err != nil {
		return err
	}
	if removed, err := s.deps.Senders.Unbind(b.account, scope, id); removed || err != nil {
		return err
	}
	return errs.Refuse(errs.ErrNotFound, "the %s %s has no binding on %s; `errand bind` lists them", scope, id, channelName)
}
