package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/config"
)

func peopleCommand(in *invocation) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the people", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			header := []string{"NAME", "ROLE", "FROM", "FULL NAME", "EMAIL", "IDS", "BUDGET"}
			return printAll(in, c.People(ctx), "Nobody has a name yet. `errand people add NAME` adds a person.", header, func(p client.Person) []string {
				return []string{p.Name, p.Role, personSource(p), shorten(p.FullName, 40), p.Email, shorten(strings.Join(p.IDs, " "), 120), strings.Join(p.Budget.Keys(), ", ")}
			})
		}),
	}
	group := commandGroup("people", "List, add, change or remove people", list,
		savePersonCommand(in, &cobra.Command{
			Use: "add NAME", Short: "Store a new person", Example: "  errand people add ann --id work/1002 --email ann@example.com --daily-usd 5",
		}, true),
		savePersonCommand(in, &cobra.Command{
			Use: "set NAME", Short: "Change what the flags name of a stored person", Example: "  errand people set ann --role viewer",
		}, false),
		&cobra.Command{
			Use: "remove NAME", Short: "Remove a stored person, and stop their work", Args: cobra.ExactArgs(1),
			RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
				if err := c.RemovePerson(ctx, args[0]); err != nil {
					return err
				}
				return in.printDone("%s is removed.", args[0])
			}),
		})
	group.RunE = list.RunE
	return group
}

func personSource(p client.Person) string {
	switch {
	case p.Paired:
		return "pairing"
	case p.Stored:
		return "stored"
	}
	return "errand.yaml"
}

// savePersonCommand completes the command that adds a person, or the one that changes a person.
func savePersonCommand(in *invocation, command *cobra.Command, isNew bool) *cobra.Command {
	var r client.PersonRequest
	flags := command.Flags()
	flags.StringVar(&r.Role, "role", "", "the `ROLE`: owner, member or viewer (a new person is a member)")
	flags.StringVar(&r.FullName, "full-name", "", "the `TEXT` that questions show as their name")
	flags.StringVar(&r.Email, "email", "", "the `ADDRESS` with which they sign in at your provider")
	flags.StringSliceVar(&r.IDs, "id", nil, "a `CHANNEL/SENDER` of theirs; repeat it to give them all")
	flags.Var((*usdFlag)(&r.Budget.DailyUSD), "daily-usd", "their budget for a day, in USD; 0 is none")
	flags.Var((*usdFlag)(&r.Budget.MonthlyUSD), "monthly-usd", "their budget for a month, in USD")
	flags.IntVar(&r.Budget.DailyTokens, "daily-tokens", 0, "their budget for a day, in tokens")
	flags.IntVar(&r.Budget.MonthlyTokens, "monthly-tokens", 0, "their budget for a month, in tokens")
	command.Args = cobra.ExactArgs(1)
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		people, err := client.Collect(c.People(ctx))
		if err != nil {
			return err
		}
		switch i := slices.IndexFunc(people, func(p client.Person) bool { return p.Name == args[0] }); {
		case isNew && i >= 0:
			return fmt.Errorf("there is already a person named %s; `errand people set` changes them", args[0])
		case !isNew && i < 0:
			return fmt.Errorf("there is no person named %s; `errand people` lists them", args[0])
		case !isNew:
			old := people[i]
			keepUnless(flags.Changed("role"), &r.Role, old.Role)
			keepUnless(flags.Changed("full-name"), &r.FullName, old.FullName)
			keepUnless(flags.Changed("email"), &r.Email, old.Email)
			keepUnless(flags.Changed("id"), &r.IDs, old.IDs)
			keepUnless(flags.Changed("daily-usd"), &r.Budget.DailyUSD, old.Budget.DailyUSD)
			keepUnless(flags.Changed("monthly-usd"), &r.Budget.MonthlyUSD, old.Budget.MonthlyUSD)
			keepUnless(flags.Changed("daily-tokens"), &r.Budget.DailyTokens, old.Budget.DailyTokens)
			keepUnless(flags.Changed("monthly-tokens"), &r.Budget.MonthlyTokens, old.Budget.MonthlyTokens)
		}
		p, err := c.SavePerson(ctx, args[0], r)
		if err != nil {
			return err
		}
		return in.printResult(p, func() { fmt.Fprintf(in.out, "%s is stored, with the role %s.\n", p.Name, p.Role) })
	})
	return command
}

func keepUnless[T any](changed bool, field *T, old T) {
	if !changed {
		*field = old
	}
}

// A usdFlag takes an amount in the same forms as the config.
type usdFlag float64

func (f *usdFlag) String() string { return fmt.Sprint(float64(*f)) }

func (*usdFlag) Type() string { return "AMOUNT" }

func (f *usdFlag) Set(text string) error {
	amount, err := config.ParseAmount(text)
	*f = usdFlag(amount)
	return err
}
