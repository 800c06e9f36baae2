package api

import (
	"testing"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/server/auth"
)

func TestDeliveryDoesNotShowASignInLink(t *testing.T) {
	link := auth.SignInLink("https://errand.example.com", "a-token")
	shown := toDelivery(domain.Delivery{Message: run.Message{Text: link}, Error: link})
	if want := "https://errand.example.com/signin?code=[secret]"; shown.Text != want || shown.Error != want {
		t.Errorf("got %+v", shown)
	}
}
