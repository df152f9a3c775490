package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
)

func useFiles(verb, name, other string) error {
	switch verb {
	case "cat":
		text, err := os.ReadFile(name)
		fmt.Print(string(text))
		return err
	case "upper":
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(other, bytes.ToUpper(text), 0o644)
	case "ls":
		return list(name)
	case "write":
		return os.WriteFile(name, []byte(other+"\n"), 0o644)
	case "append":
		return withFile(name, os.O_WRONLY|os.O_APPEND, func(file *os.File) error {
			_, err := fmt.Fprintln(file, other)
			return err
		})
	case "fill":
		return withFile(name, os.O_WRONLY|os.O_CREATE, func(file *os.File) error { return flood(file) })
	case "fill-deleted":
		return withFile(name, os.O_WRONLY|os.O_CREATE, func(file *os.File) error { return errors.Join(os.Remove(name), flood(file)) })
	case "truncate":
		return os.Truncate(name, int64(number(other)))
	case "touch":
		return os.Chtimes(name, time.Unix(1, 0), time.Unix(1, 0))
	case "mkdir":
		return os.MkdirAll(name, 0o755)
	case "remove":
		return os.RemoveAll(name)
	case "rename":
		return os.Rename(name, other)
	case "link":
		return os.Link(name, other)
	case "symlink":
		return os.Symlink(name, other)
	}
	panic("no step is called " + verb)
}

func list(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	fmt.Println(names)
	return nil
}

func withFile(name string, flags int, use func(*os.File) error) error {
	file, err := os.OpenFile(name, flags, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}
