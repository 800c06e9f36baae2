// Package setting names what a person can choose for an agent's turn: its model, its effort and its mode.
package setting

import "cmp"

// A Name identifies one setting. It is also the setting's key in errand.yaml and in a flow, and its command.
type Name string

// The settings.
const (
	Model  Name = "model"
	Effort Name = "effort"
	Mode   Name = "mode"
)

// PlanMode is the mode in which an agent only plans, until a person approves the plan.
const PlanMode = "plan"

// Names returns all settings. The model comes first, because it decides which efforts and modes there are.
func Names() []Name { return []Name{Model, Effort, Mode} }

// Values holds a value for each setting. An empty value means that no choice was made.
type Values struct {
	Model  string `json:"model,omitempty" yaml:"model"`
	Effort string `json:"effort,omitempty" yaml:"effort"`
	Mode   string `json:"mode,omitempty" yaml:"mode"`
}

// Get returns the value of a setting.
func (v Values) Get(name Name) string { return *v.field(name) }

// Set changes the value of a setting.
func (v *Values) Set(name Name, value string) { *v.field(name) = value }

func (v *Values) field(name Name) *string {
	switch name {
	case Model:
		return &v.Model
	case Effort:
		return &v.Effort
	}
	return &v.Mode
}

// Or returns v, with each empty value taken from fallback.
func (v Values) Or(fallback Values) Values {
	return Values{cmp.Or(v.Model, fallback.Model), cmp.Or(v.Effort, fallback.Effort), cmp.Or(v.Mode, fallback.Mode)}
}
