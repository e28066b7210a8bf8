# The plain prompt, and a request to spend few tokens.
system: You are a helpful assistant. Complete the task that you are given.
after: Be brief. Give the result, without restating the task or explaining your work.
