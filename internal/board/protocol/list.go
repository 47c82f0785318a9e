package protocol

import "iter"

// Collect reads all of one of the client's lists, or none of it after an error.
func Collect[T any](list iter.Seq2[T, error]) (all []T, _ error) {
	for record, err := range list {
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return all, nil
}
