# Your own skill: the file or folder given as skill=PATH.
skill: ${skill}
