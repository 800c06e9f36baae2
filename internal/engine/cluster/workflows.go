package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"

	"errand/internal/storage/store"
)

const (
	// appVersion is fixed, because DBOS resumes only workflows of its own version, which by default is a hash
	// of the binary. An assignment's workflow has no steps to replay, so every release can run it.
	appVersion   = "1"
	workflowName = "duty"
	// queuePoll is how often a node polls its DBOS queue. Faster polling would cost idle CPU.
	queuePoll = 50 * time.Millisecond
	dbosPool  = 4
)

// workflows wraps all use of DBOS. Each node has a DBOS queue that is named after the node's id.
type workflows struct {
	dbos dbos.Context
	node string
}

// openWorkflows sets up DBOS to call execute for each assignment in this node's queue. If execute returns
// false, the workflow stays pending, so that another node can resume it.
func openWorkflows(s *store.Cluster, execute func(key, workflow string) (finished bool)) (*workflows, error) {
	pool, err := s.NewPool(dbosPool)
	if err != nil {
		return nil, err
	}
	w := &workflows{node: s.ID}
	err = s.WithGlobalLock(func() (err error) {
		w.dbos, err = dbos.NewContext(s.Context(), dbos.Config{
			AppName: "errand", ApplicationVersion: appVersion, ExecutorID: s.ID, SystemDBPool: pool, DatabaseSchema: "errand_dbos",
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
		if err == nil && !execute(key, id) {
			<-w.dbos.Done()
			return false, context.Cause(w.dbos)
		}
		return true, err
	}, dbos.WithWorkflowName(workflowName))
	return w, nil
}

func (w *workflows) launch() error {
	if _, err := dbos.RegisterQueue(w.dbos, w.node, dbos.WithQueueBasePollingInterval(queuePoll)); err != nil {
		return fmt.Errorf("set up this node's queue: %w", err)
	}
	dbos.ListenQueues(w.dbos, w.node)
	return dbos.Launch(w.dbos)
}

// enqueue creates a new workflow for an assignment in its assignee's queue, as part of tx.
func (w *workflows) enqueue(tx pgx.Tx, assignment *store.Assignment) error {
	assignment.Workflow = rand.Text()
	_, err := dbos.Enqueue[bool](w.dbos, assignment.Assignee, workflowName, assignment.Key,
		dbos.WithEnqueueWorkflowID(assignment.Workflow), dbos.WithEnqueueApplicationVersion(appVersion), dbos.WithEnqueueTransaction(tx))
	return err
}

// resumable returns those of the given workflows that have not finished.
func (w *workflows) resumable(ids []string) ([]string, error) {
	return w.list(dbos.WithFilterWorkflowIDs(ids...), dbos.WithFilterStatus(dbos.WorkflowStatusEnqueued, dbos.WorkflowStatusPending))
}

// resume moves workflows to a node's queue.
func (w *workflows) resume(ids []string, node string) error {
	_, err := dbos.ResumeWorkflows[bool](w.dbos, ids, dbos.WithResumeQueue(node))
	return err
}

func (w *workflows) list(filters ...dbos.ListWorkflowsOption) (ids []string, err error) {
	found, err := dbos.ListWorkflows(w.dbos, append(filters, dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))...)
	for _, workflow := range found {
		ids = append(ids, workflow.ID)
	}
	return ids, err
}

// prune removes finished workflows, and the queues of nodes that are gone.
func (w *workflows) prune(ctx context.Context, nodes func() ([]store.Node, error)) error {
	for ctx.Err() == nil {
		finished, err := w.list(dbos.WithFilterStatus(dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError), dbos.WithFilterLimit(1000))
		if err == nil && len(finished) > 0 {
			err = dbos.DeleteWorkflows(w.dbos, finished)
		}
		if err != nil {
			return err
		}
		if len(finished) < 1000 {
			break
		}
	}
	// List the queues before the nodes, because a node is registered before its queue.
	queues, err := dbos.ListQueues(w.dbos)
	if err != nil {
		return err
	}
	alive, err := nodes()
	for i := 0; err == nil && i < len(queues); i++ {
		if name := queues[i].GetName(); !slices.ContainsFunc(alive, func(n store.Node) bool { return n.ID == name }) {
			err = dbos.DeleteQueue(w.dbos, name)
		}
	}
	return err
}

func (w *workflows) close() { _ = dbos.Shutdown(w.dbos, time.Second) } // other nodes resume the rest
