package identity

import "strings"

// triggerPrefix cannot start the name of a person.
const triggerPrefix = "trigger:"

// TriggerPerson returns who a trigger's runs are for if it names no person.
func TriggerPerson(trigger string) Person { return Person{Name: triggerPrefix + trigger} }

// Trigger returns the trigger that p stands for, or "".
func (p Person) Trigger() string {
	if trigger, ok := strings.CutPrefix(p.Name, triggerPrefix); ok {
		return trigger
	}
	return ""
}
