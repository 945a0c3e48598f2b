"""The works that the measures' `source` fields name."""

SOURCES = {
    "Ali 2006": "Ali and Smith, On learning algorithm selection for classification",
    "Bensusan 2000a": "Bensusan and Giraud-Carrier, Discovering task neighbourhoods through "
    "landmark learning performances",
    "Bensusan 2000b": "Bensusan, Giraud-Carrier and Kennedy, A higher-order approach to meta-"
    "learning",
    "Calinski 1974": "Calinski and Harabasz, A dendrite method for cluster analysis",
    "Castiello 2005": "Castiello, Castellano and Fanelli, Meta-data: characterization of input "
    "features for meta-learning",
    "Davies 1979": "Davies and Bouldin, A cluster separation measure",
    "Dunn 1974": "Dunn, Well-separated clusters and optimal fuzzy partitions",
    "Engels 1998": "Engels and Theusinger, Using a data metric for preprocessing advice for "
    "data mining applications",
    "Feurer 2014": "Feurer, Springenberg and Hutter, Using meta-learning to initialize "
    "Bayesian optimization of hyperparameters",
    "Filchenkov 2015": "Filchenkov and Pendryak, Datasets meta-feature description for "
    "recommending feature selection algorithm",
    "Kalousis 1999": "Kalousis and Theoharis, NOEMON: design, implementation and performance "
    "results of an intelligent assistant for classifier selection",
    "Kalousis 2001": "Kalousis and Hilario, Model selection via meta-learning: a comparative study",
    "Kalousis 2002": "Kalousis, Algorithm selection via meta-learning",
    "Kopf 2000": "Kopf, Taylor and Keller, Meta-analysis: from data characterisation for "
    "meta-learning to meta-regression",
    "Kopf 2002": "Kopf and Iglezakis, Combination of task description strategies and case "
    "base properties for meta-learning",
    "Kuba 2002": "Kuba, Brazdil, Soares and Woznica, Exploiting sampling and meta-learning"
    " for parameter setting for support vector machines",
    "Lawley 1938": "Lawley, A generalization of Fisher's z test",
    "Lev 1949": "Lev, The point biserial coefficient of correlation",
    "Lindner 1999": "Lindner and Studer, AST: support for algorithm selection with a CBR approach",
    "Lorena 2019": "Lorena, Garcia, Lehmann, Souto and Ho, How complex is your "
    "classification problem?",
    "Michie 1994": "Michie, Spiegelhalter and Taylor, Machine learning, neural and "
    "statistical classification",
    "Peng 2002": "Peng, Flach, Brazdil and Soares, Decision tree-based data "
    "characterization for meta-learning",
    "Pfahringer 2000": "Pfahringer, Bensusan and Giraud-Carrier, Meta-learning by landmarking "
    "various learning algorithms",
    "Pillai 1955": "Pillai, Some new test criteria in multivariate analysis",
    "Pimentel 2019": "Pimentel and de Carvalho, A new data characterization for selecting "
    "clustering algorithms using meta-learning",
    "Rousseeuw 1987": "Rousseeuw, Silhouettes: a graphical aid to the interpretation and "
    "validation of cluster analysis",
    "Roy 1953": "Roy, On a heuristic method of test construction and its use in "
    "multivariate analysis",
    "Salama 2013": "Salama, Hassanien and Revett, Employment of neural network and rough set"
    " in meta-learning",
    "Song 2012": "Song, Wang and Wang, Automatic recommendation of classification "
    "algorithms based on data set characteristics",
    "Souza 2010": "Souza, Meta-aprendizagem aplicada à classificação de dados de expressão gênica",
    "Vilalta 1999": "Vilalta, Understanding accuracy performance through concept "
    "characterization and algorithm analysis",
    "Vilalta 2002": "Vilalta and Drissi, A characterization of difficult problems in "
    "classification",
}
