//go:build race

package delivery_test

// Random faults are several times slower under the race detector, and one seed for each platform is enough there.
func init() { *seeds = 1 }
