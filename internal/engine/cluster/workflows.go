package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"errand/internal/storage/store"
)

const (
	// queuePoll is how often DBOS reads each queue that a node listens to. Faster polling would cost idle CPU.
	queuePoll = 100 * time.Millisecond
	dbosPool  = 4
)

// workflows wraps all use of DBOS, except the SQL function with which store.Queues enqueues.
type workflows struct{ dbos dbos.Context }

// openWorkflows sets up DBOS to call drive for each workflow that it gives this node. If drive returns false,
// the workflow stays pending, so that the reaper resumes it.
func openWorkflows(s *store.Cluster, drive func(key, workflow string) (finished bool)) (*workflows, error) {
	pool, err := s.NewPool(dbosPool)
	if err != nil {
		return nil, err
	}
	w := &workflows{}
	err = s.WithGlobalLock(func() (err error) {
		w.dbos, err = dbos.NewContext(s.Context(), dbos.Config{
			AppName: "errand", ApplicationVersion: store.WorkflowVersion, ExecutorID: s.ID, SystemDBPool: pool, DatabaseSchema: "errand_dbos",
			// DBOS would log every retry while the database is down. The node logs the outage once.
			Logger: slog.New(slog.DiscardHandler),
		})
		return err
	})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("set up the queues: %w", err)
	}
	dbos.RegisterWorkflow(w.dbos, func(ctx dbos.Context, key string) (bool, error) {
		id, err := dbos.GetWorkflowID(ctx)
		if err == nil && !drive(key, id) {
			<-w.dbos.Done()
			return false, context.Cause(w.dbos)
		}
		return true, err
	}, dbos.WithWorkflowName(store.WorkflowName))
	return w, nil
}

// listen replaces the DBOS queues that this node takes work from. Each has its worker concurrency, or 0 for no limit.
func (w *workflows) listen(limits map[string]int) error {
	for name, limit := range limits {
		options := []dbos.QueueOption{dbos.WithQueueBasePollingInterval(queuePoll), dbos.WithQueueOnConflict(dbos.QueueConflictAlwaysUpdate)}
		if limit > 0 {
			options = append(options, dbos.WithWorkerConcurrency(limit))
		}
		if _, err := dbos.RegisterQueue(w.dbos, name, options...); err != nil {
			return fmt.Errorf("set up the queue %q: %w", name, err)
		}
	}
	dbos.ListenQueues(w.dbos, slices.Collect(maps.Keys(limits))...)
	return nil
}

func (w *workflows) launch() error { return dbos.Launch(w.dbos) }

// stopListening makes this node take no more work, within a second. With no name, DBOS would listen to all queues.
func (w *workflows) stopListening() { dbos.ListenQueues(w.dbos, "none") }

// A claim says that DBOS has given a workflow to a node.
type claim struct {
	workflow, node string
	at             time.Time
}

func (w *workflows) claims() (claims []claim, err error) {
	found, err := dbos.ListWorkflows(w.dbos, dbos.WithFilterStatus(dbos.WorkflowStatusPending), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	for _, workflow := range found {
		claims = append(claims, claim{workflow.ID, workflow.ExecutorID, workflow.StartedAt})
	}
	return claims, err
}

// resume puts workflows back into a DBOS queue.
func (w *workflows) resume(ids []string, target string) error {
	_, err := dbos.ResumeWorkflows[bool](w.dbos, ids, dbos.WithResumeQueue(target))
	return err
}

// prune removes the finished workflows.
func (w *workflows) prune(ctx context.Context) error {
	for {
		finished, err := dbos.ListWorkflows(w.dbos, dbos.WithFilterStatus(dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError),
			dbos.WithFilterLimit(1000), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
		if err != nil || len(finished) == 0 || ctx.Err() != nil {
			return err
		}
		ids := make([]string, len(finished))
		for i, workflow := range finished {
			ids[i] = workflow.ID
		}
		if err := dbos.DeleteWorkflows(w.dbos, ids); err != nil || len(ids) < 1000 {
			return err
		}
	}
}

func (w *workflows) close() { _ = dbos.Shutdown(w.dbos, time.Second) } // the reaper resumes the rest
