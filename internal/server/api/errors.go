package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/config/yamlfile"
	"errand/internal/engine/settings"
	"errand/internal/server/httplimit"
	"errand/internal/storage/store"
)

const (
	// maxFaultText and maxFaultList limit one fault's location or message, and a problem's list of faults, in bytes.
	maxFaultText = 500
	maxFaultList = 6 << 10

	// secretsNeededType marks a settings.SecretsNeeded, so that the page can translate it.
	secretsNeededType = "urn:errand:secrets-needed"
)

// notFoundHints tell a person how to find a valid id.
var notFoundHints = map[error]string{
	store.ErrNoRun:      "`errand runs` lists them",
	store.ErrNoQuestion: "`errand questions` lists the open ones",
	store.ErrNoDelivery: "`errand deliveries` lists them",
}

// toProblem converts a handler's error into an error response.
func toProblem(err error) error {
	err = withHint(err)
	if needed, ok := errors.AsType[settings.SecretsNeeded](err); ok {
		return settingsProblem(secretsNeededType, "a stored secret is not sent to a new address", needed.Faults)
	}
	if faults, ok := errors.AsType[settings.Faults](err); ok {
		return settingsProblem("", "the config would have faults", faults)
	}
	faults, ok := errors.AsType[yamlfile.Faults](err)
	if !ok {
		return huma.NewError(httplimit.Status(err), err.Error())
	}
	details := make([]error, len(faults))
	for i, f := range faults {
		details[i] = &huma.ErrorDetail{Location: fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column), Message: f.Problem}
	}
	return huma.Error422UnprocessableEntity("the file has faults", details...)
}

func settingsProblem(problemType, detail string, faults settings.Faults) error {
	const status = http.StatusUnprocessableEntity
	problem := &huma.ErrorModel{Type: problemType, Status: status, Title: http.StatusText(status), Detail: detail}
	for _, f := range faults {
		problem.Add(&huma.ErrorDetail{Location: f.Path, Message: f.Problem})
	}
	return problem
}

// shortenProblem is the huma.Transformer that bounds an error response. It drops the values, because huma
// repeats the whole object for each wrong key in it.
func shortenProblem(_ huma.Context, _ string, response any) (any, error) {
	problem, ok := response.(*huma.ErrorModel)
	if !ok {
		return response, nil
	}
	problem.Detail = httplimit.Shorten(problem.Detail, httplimit.MaxMessage)
	size := 0
	for i, fault := range problem.Errors {
		if size > maxFaultList {
			problem.Detail += fmt.Sprintf("; only the first %d of %d are listed", i, len(problem.Errors))
			problem.Errors = problem.Errors[:i]
			break
		}
		*fault = huma.ErrorDetail{Location: httplimit.Shorten(fault.Location, maxFaultText), Message: httplimit.Shorten(fault.Message, maxFaultText)}
		encoded, _ := json.Marshal(fault) // Strings always encode.
		size += len(encoded)
	}
	return problem, nil
}

func withHint(err error) error {
	for kind, hint := range notFoundHints {
		if errors.Is(err, kind) {
			return fmt.Errorf("%w; %s", err, hint)
		}
	}
	return err
}
